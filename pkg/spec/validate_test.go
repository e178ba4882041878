package spec

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

func TestValidationStopsAtTheFirstStepThatFails(t *testing.T) {
	const helm = "helm: {chart: {repository: {name: a}}, valuesTemplate: %q}"
	chartError := func(err error) func(*v2alpha1.Template) (*charts.Chart, error) {
		return func(*v2alpha1.Template) (*charts.Chart, error) { return nil, err }
	}
	including := func(template *v2alpha1.Template) (*fields.Plan, error) {
		included, err := fields.ParseInclude([]byte("fields: [{path: a, value: '{{ .parameters.imgae }}'}]"))
		require.NoError(t, err)
		return fields.Compile(template.Spec.Status, included)
	}
	for _, c := range []struct {
		reason, spec string
		validator    Validator
		step         Step
		// path is empty if the Template is valid.
		path       string
		line       int
		unfinished bool
		warning    string
	}{
		{reason: "it is valid", spec: "gotemplate: '# nothing'", step: StepDryRun},
		{reason: "a default has the wrong type", spec: "{gotemplate: '{{', parameters: [{name: a.b, type: number, value: two}]}",
			step: StepSpec, path: "spec.parameters[a.b]"},
		{reason: "a parameter has two defaults", spec: "parameters: [{name: a, value: x, valueFrom: {secretKeyRef: {name: s, key: k}}}]",
			step: StepSpec, path: "spec.parameters[a]"},
		{reason: "a source skips the run", spec: `{gotemplate: '{{ fail "no" }}', parameters: [{name: a, valueFrom: {secretKeyRef: {name: s, key: k}}}]}`,
			step: StepDryRun},
		{reason: "an output has no source", spec: "outputs: [{name: url}]", step: StepSpec, path: "spec.outputs[url]"},
		{reason: "a health rule does not parse", spec: "health: [{kind: A, healthy: 'true', degraded: 'a ='}]", step: StepSpec, path: "spec.health[0].degraded"},
		{reason: "a wave is no selector", spec: "rollout: {waves: [{}, {matchLabels: {'!': a}}]}", step: StepSpec, path: "spec.rollout.waves[1]"},
		{reason: "a field has a bad path", spec: "status: {fields: [{path: a}, {path: '!'}]}", step: StepSpec, path: "spec.status.fields[1]"},
		{reason: "only a kind may make instances, and there is none", spec: "instantiableBy: Kind", step: StepSpec, path: "spec.instantiableBy"},
		{reason: "a column's field is not among the included ones", spec: "{api: {group: a.b, kind: A, columns: [{name: B, field: b}]}, status: {includeFrom: {name: c}}}",
			validator: Validator{StatusFields: including}, step: StepStatusFields, path: "spec.api.columns[0].field"},
		{reason: "a check has no URL", spec: "status: {external: [{name: a}]}", step: StepSpec, path: "spec.status.external[0]"},
		{reason: "a field does not parse", spec: "status: {fields: [{path: a}, {path: b, value: '{{ x'}]}",
			validator: Validator{StatusFields: OwnStatusFields}, step: StepStatusFields, path: "spec.status.fields[b]"},
		{reason: "the chart is unreachable", spec: fmt.Sprintf(helm, ""),
			validator: Validator{Chart: chartError(errors.New("no answer"))}, step: StepChart, path: "spec.helm.chart"},
		{reason: "the chart is being downloaded", spec: fmt.Sprintf(helm, ""),
			validator: Validator{Chart: chartError(await.For(await.Chart, "it"))}, step: StepChart, path: "spec.helm.chart", unfinished: true},
		{reason: "without a chart the values are not run", spec: fmt.Sprintf(helm, `{{ fail "no" }}`), step: StepDryRun},
		{reason: "without a chart the values are parsed", spec: fmt.Sprintf(helm, "{{ if }}"), step: StepDryRun, path: "spec.helm.valuesTemplate", line: 1},
		{reason: "the dry run fails", spec: `gotemplate: "\n{{ fail \"template line 9: no\" }}"`, step: StepDryRun, path: "spec.gotemplate", line: 2},
		{reason: "ParseOnly runs nothing", spec: `gotemplate: '{{ fail "no" }}'`, validator: Validator{ParseOnly: true}, step: StepDryRun},
		{reason: "a missing default skips the run", spec: `{gotemplate: '{{ fail "no" }}', parameters: [{name: a}]}`, step: StepDryRun},
		{reason: "the context has no such key", spec: "{gotemplate: '{{ .parameter.a }}', parameters: [{name: a}]}", step: StepDryRun,
			warning: `spec.gotemplate: line 1 reads "parameter" from the context, which has only parameters, instance and namespace; correct the name`},
		{reason: "an included field is misspelt", spec: "status: {includeFrom: {name: a, key: b}}", validator: Validator{StatusFields: including}, step: StepDryRun,
			warning: `spec.status: a field or check reads the parameter "imgae"`},
	} {
		t.Run(c.reason, func(t *testing.T) {
			template := &v2alpha1.Template{}
			require.NoError(t, yaml.Unmarshal([]byte(c.spec), &template.Spec))
			c.validator.Render = func(request render.Request) (*render.Result, error) { return render.Run(request, render.Limits{}) }

			validation := c.validator.Validate(template)
			assert.Equal(t, c.step, validation.Step)
			assert.Equal(t, c.path == "", validation.Err == nil, "%v", validation.Err)
			assert.Equal(t, c.path, messages.PathOf(validation.Err))
			assert.Equal(t, c.line, render.Line(validation.Err))
			assert.Equal(t, c.unfinished, !validation.Finished())
			assert.Equal(t, c.warning == "", validation.Warnings == nil, "%v", validation.Warnings)
			assert.Contains(t, fmt.Sprint(validation.Warnings), c.warning)
		})
	}
}
