package definition

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
)

type example struct {
	Parameter v2alpha1.TemplateParameterDefinition `json:"parameter"`
	Good      []apiextensionsv1.JSON               `json:"good"`
	Bad       []apiextensionsv1.JSON               `json:"bad"`
}

func examples(t *testing.T) []example {
	t.Helper()
	text, err := os.ReadFile("testdata/parameters.yaml")
	require.NoError(t, err)
	return parse[[]example](t, string(text))
}

// template returns a Template that has the example as its parameter p.
func (e example) template(t *testing.T) *v2alpha1.Template {
	t.Helper()
	e.Parameter.Name = "p"
	return webApp(t, "parameters: ["+string(object.Encode(e.Parameter))+"]")
}

func specWith(value apiextensionsv1.JSON) string { return "{p: " + string(value.Raw) + "}" }

func TestTheCRDAgreesWithAnInstance(t *testing.T) {
	for _, e := range examples(t) {
		t.Run(e.Parameter.Name, func(t *testing.T) {
			template := e.template(t)
			built := build(t, Input{Template: template})
			definitions, err := parameters.Define(template.Spec.Parameters)
			require.NoError(t, err)
			for good, values := range map[bool][]apiextensionsv1.JSON{true: e.Good, false: e.Bad} {
				for _, value := range values {
					_, err := definitions.Resolve([]v2alpha1.TemplateParameter{{Name: "p", Value: &value}}, nil)
					assert.Equal(t, good, err == nil, "an instance says of %s: %v", value.Raw, err)
					err = validate(t, built, specWith(value))
					assert.Equal(t, good, err == nil, "the CRD says of %s: %v", value.Raw, err)
				}
			}
		})
	}
}

// Each of the shapes replaces each other one. Unless that is refused, the CRD is valid and takes the values of both.
func TestChangesOfShape(t *testing.T) {
	shapes := []string{"untyped", "list", "object", "port", "closed", "open", "labels", "either", "set", "keyed"}
	all := slices.DeleteFunc(examples(t), func(e example) bool { return !slices.Contains(shapes, e.Parameter.Name) })
	for _, before := range all {
		kept := []*v2alpha1.TemplateSpec{&before.template(t).Spec}
		served := build(t, Input{Template: before.template(t)})
		var stored []string
		for _, value := range before.Good {
			stored = append(stored, specWith(value))
		}
		for _, after := range all {
			t.Run(before.Parameter.Name+" to "+after.Parameter.Name, func(t *testing.T) {
				in := Input{Template: after.template(t), Kept: kept, Served: served}
				if _, err := Build(in); errors.Is(err, ErrTypeChanged) {
					// The CRD has been deleted, so the earlier revision yields.
					in.Served = nil
					built := build(t, in)
					for _, value := range after.Good {
						assert.NoError(t, validate(t, built, specWith(value)))
					}
					return
				}
				built := build(t, in)
				for _, value := range slices.Concat(after.Good, before.Good) {
					assert.NoError(t, validate(t, built, specWith(value)), "%s", value.Raw)
				}
				in.Kept, in.Stored = nil, storing(t, stored...)
				built = build(t, in)
				for _, spec := range stored {
					assert.NotContains(t, errorText(validate(t, built, spec)), "unknown field", spec)
				}
			})
		}
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestDescriptions(t *testing.T) {
	earlier := webApp(t, "parameters: [{name: withdrawn, value: hunter2, description: A key.}]")
	built := build(t, Input{Kept: []*v2alpha1.TemplateSpec{&earlier.Spec}, Template: webApp(t, `parameters: [
		{name: password, value: hunter2, schema: {type: string, format: password}},
		{name: login, value: {key: hunter2}, schema: {type: object, properties: {key: {type: string, format: password}}}},
		{name: replicas, type: number, value: "2", description: How many., aliases: [size]},
		{name: tag, value: "<none>", deprecated: Use image., schema: {type: string, description: A tag.}},
		{name: image, value: unused, required: true},
		{name: token, valueFrom: {secretKeyRef: {name: login, key: token}}},
		{name: fixed, value: a, disableOverride: true, aliases: [given]}]`)})
	descriptions := map[string]string{}
	spec := rootOf(built).Properties["spec"]
	for name, field := range spec.Properties {
		descriptions[name] = field.Description
	}
	assert.Equal(t, map[string]string{
		"replicas":  "How many.\n\nThe default is 2.",
		"size":      "Deprecated: a former name of replicas. Set that instead.",
		"tag":       "A tag.\n\nThe default is \"<none>\".\n\nDeprecated: Use image.",
		"image":     "",
		"token":     "The default is read from the Template's namespace.",
		"password":  "The Template has a default.",
		"login":     "The Template has a default.",
		"withdrawn": "Only earlier revisions of the Template take this field.\n\nA key.",
		"instance":  "Settings of the TemplateInstance behind this object.",
	}, descriptions)
	assert.NotContains(t, string(object.Encode(spec.Properties)), `"default"`)
	assert.False(t, keepsUnknownFields(spec) || keepsUnknownFields(*rootOf(built)), "the console draws nothing below such a node")
}
