package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestValidTemplate(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, spec, body, dryRun string }{
		{"every parameter has a default", "parameters: [{name: a, value: x}]", framework.ConfigMap("web", "{{ .parameters.a }}"), "True/RenderSucceeded"},
		{"an instance may have the label", "", framework.ConfigMap("web", "x{{ .instance.labels.team }}"), "True/RenderSucceeded"},
		{"a parameter has no default", "parameters: [{name: a}]", framework.ConfigMap("web", "{{ .parameters.a.b }}"), "False/DryRunSkipped"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			tpl := ns.Publish(tc.spec, tc.body)

			status := tpl.Reaches("Valid=True/ValidationSucceeded")
			assert.ElementsMatch(t, []string{"Valid=True/ValidationSucceeded", "DryRunRendered=" + tc.dryRun}, framework.Summaries(status.Conditions))
			assert.Equal(t, []string{framework.Prefix + "finalizer"}, tpl.Get().GetFinalizers())
			ns.Settle()
			ns.ConfigMap("web").AssertAbsent()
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
			ns := framework.Parallel(t)
			status := ns.Publish(tc.spec, framework.ConfigMap("web", tc.value)).Reaches("Valid=False/ValidationFailed", tc.want)
			assert.EqualValues(t, "Invalid", status.Phase)
			assert.Regexp(t, `(line |:)6\b`, framework.Message(status.Conditions, "Valid"))
			assert.NotContains(t, framework.Summaries(status.Conditions), "DryRunRendered=True/RenderSucceeded")
		})
	}
}

func TestFailedDryRunHealsWithTheTemplate(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = "parameters: [{name: colour, value: red}]"
	ns.Publish(spec, framework.ConfigMap("web", "{{ .parameters.color }}")).Reaches("DryRunRendered=False/RenderFailed", "color")

	status := ns.Publish(spec, framework.ConfigMap("web", "{{ .parameters.colour }}")).Reaches("Valid=True/ValidationSucceeded")
	assert.Contains(t, framework.Summaries(status.Conditions), "DryRunRendered=True/RenderSucceeded")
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
			ns := framework.Parallel(t)
			status := ns.Publish(tc.spec, framework.ConfigMaps("web")).Reaches("Valid=False/SpecInvalid", tc.want)
			assert.EqualValues(t, "Invalid", status.Phase)

			app := ns.Instantiate("app", "")
			app.Reaches("Rendered=False/TemplateInvalid", tc.want)
			ns.ConfigMap("web").AssertAbsent()

			ns.Publish("", framework.ConfigMaps("web"))
			app.Ready()
		})
	}
}
