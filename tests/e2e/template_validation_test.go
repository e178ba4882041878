package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValidTemplate(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, spec, body, dryRun string }{
		{"every parameter has a default", "parameters: [{name: a, value: x}]", configMap("web", "{{ .parameters.a }}"), "True/RenderSucceeded"},
		{"an instance may have the label", "", configMap("web", "x{{ .instance.labels.team }}"), "True/RenderSucceeded"},
		{"a parameter has no default", "parameters: [{name: a}]", configMap("web", "{{ .parameters.a.b }}"), "False/DryRunSkipped"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			tpl := ns.publish(tc.spec, tc.body)

			status := tpl.reaches("Valid=True/ValidationSucceeded")
			assert.ElementsMatch(t, []string{"Valid=True/ValidationSucceeded", "DryRunRendered=" + tc.dryRun}, summaries(status.Conditions))
			assert.Equal(t, []string{prefix + "finalizer"}, tpl.get().GetFinalizers())
			ns.configMap("web").assertAbsent()
		})
	}
}

func TestTemplateThatFailsValidation(t *testing.T) {
	t.Parallel()
	// configMap puts its value on line 6.
	for _, tc := range []struct{ reason, spec, value, want string }{
		{"it does not parse", "", "{{ if }}", "missing value for if"},
		{"it does not parse and has no dry run", "parameters: [{name: a}]", "{{ nosuch }}", "nosuch"},
		{"a parameter is misspelt", "parameters: [{name: colour, value: red}]", "{{ .parameters.color }}", "color"},
		{"the output is not YAML", "", "a: b: c", "document 1"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			status := ns.publish(tc.spec, configMap("web", tc.value)).reaches("Valid=False/ValidationFailed", tc.want)
			assert.EqualValues(t, "Invalid", status.Phase)
			assert.Regexp(t, `(line |:)6\b`, message(status.Conditions, "Valid"))
			assert.NotContains(t, summaries(status.Conditions), "DryRunRendered=True/RenderSucceeded")
		})
	}
}

func TestFailedDryRunHealsWithTheTemplate(t *testing.T) {
	ns := parallel(t)
	const spec = "parameters: [{name: colour, value: red}]"
	ns.publish(spec, configMap("web", "{{ .parameters.color }}")).reaches("DryRunRendered=False/RenderFailed", "color")

	status := ns.publish(spec, configMap("web", "{{ .parameters.colour }}")).reaches("Valid=True/ValidationSucceeded")
	assert.Contains(t, summaries(status.Conditions), "DryRunRendered=True/RenderSucceeded")
}

func TestTemplateWithInvalidSpec(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, spec, want string }{
		{"a parameter is defined twice", "parameters: [{name: twin, value: a}, {name: twin, value: b}]", "twin"},
		{"a default has the wrong type", "parameters: [{name: replicas, type: number, value: two}]", "replicas"},
		{"a pattern does not compile", "parameters: [{name: host, pattern: '('}]", "host"},
		{"an ignored path is malformed", "sync: {mode: revert, ignoreFields: ['spec.ports[x']}", "spec.ports[x"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			status := ns.publish(tc.spec, configMaps("web")).reaches("Valid=False/SpecInvalid", tc.want)
			assert.EqualValues(t, "Invalid", status.Phase)

			app := ns.instantiate("app", "")
			app.reaches("Rendered=False/TemplateInvalid", tc.want)
			ns.configMap("web").assertAbsent()

			ns.publish("", configMaps("web"))
			app.ready()
		})
	}
}
