package packaging

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const (
	urn = "urn:alm:descriptor:"
	ui  = urn + "com.tectonic.ui:"
)

type schema = apiextensionsv1.JSONSchemaProps

// form is one kind's spec or status: its fields, and the x-descriptors of those that have an entry.
// Both are keyed by the console's paths.
type form struct {
	name        string
	fields      map[string]*schema
	descriptors map[string][]string
}

// forms compares the bundle with the current CRDs, so that a new field fails here until it is described.
func forms(t *testing.T) (specs, statuses []form) {
	for _, owned := range bundledCSV(t).Spec.CustomResourceDefinitions.Owned {
		plural, group, _ := strings.Cut(owned.Name, ".")
		var crd apiextensionsv1.CustomResourceDefinition
		decode(t, "config/crd/bases/"+group+"_"+plural+".yaml", &crd)
		newForm := func(part string) form {
			f := form{name: owned.Kind + "." + part, fields: map[string]*schema{}, descriptors: map[string][]string{}}
			f.index("", new(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part]))
			return f
		}
		spec, status := newForm("spec"), newForm("status")
		for _, d := range owned.SpecDescriptors {
			spec.describe(t, d.Path, d.DisplayName, d.XDescriptors)
		}
		for _, d := range owned.StatusDescriptors {
			status.describe(t, d.Path, d.DisplayName, d.XDescriptors)
		}
		specs, statuses = append(specs, spec), append(statuses, status)
	}
	require.Len(t, specs, 3)
	return specs, statuses
}

func (f form) index(path string, field *schema) {
	if path != "" {
		f.fields[path] = field
	}
	if field.Items != nil {
		f.index(path+"[0]", field.Items.Schema)
	}
	for name, child := range field.Properties {
		f.index(strings.TrimPrefix(path+"."+name, "."), &child)
	}
}

func (f form) describe(t *testing.T, path, label string, descriptors []string) {
	assert.NotContains(t, f.descriptors, path, f.name)
	assert.NotEmpty(t, label, "%s.%s", f.name, path)
	f.descriptors[path] = descriptors
}

// arguments returns what follows prefix in a path's descriptors.
func (f form) arguments(path, prefix string) []string {
	var found []string
	for _, descriptor := range f.descriptors[path] {
		if argument, ok := strings.CutPrefix(descriptor, prefix); ok {
			found = append(found, argument)
		}
	}
	return found
}

func options(field *schema) []string {
	var values []string
	for _, value := range field.Enum {
		values = append(values, strings.Trim(string(value.Raw), `"`))
	}
	return values
}

func isSelector(field *schema) bool { return field.Properties["matchLabels"].Type != "" }

// fits reports whether the console knows a descriptor, and would use it on this field.
func (f form) fits(descriptor string, field *schema) bool {
	name, argument, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(descriptor, ui), urn), ":")
	switch name {
	case "advanced", "hidden":
		return true
	case "text":
		return field.Type == "string" || field.Type == "" || descriptor == urn+"text" && field.Type == "integer"
	case "number":
		return field.Type == "integer"
	case "booleanSwitch":
		return field.Type == "boolean"
	case "select":
		return slices.Contains(options(field), argument)
	case "selector":
		return isSelector(field)
	case "io.kubernetes", "io.kubernetes.phase":
		return field.Type == "string"
	case "io.kubernetes.conditions":
		return field.Items != nil && field.Items.Schema.Properties["lastTransitionTime"].Type != ""
	case "fieldDependency":
		path, value, _ := strings.Cut(argument, ":")
		return f.fields[path] != nil && slices.Contains(options(f.fields[path]), value)
	default:
		return false
	}
}

func TestEachDescriptorFitsItsField(t *testing.T) {
	for _, f := range slices.Concat(forms(t)) {
		for path, descriptors := range f.descriptors {
			field := f.fields[path]
			if !assert.NotNil(t, field, "%s has no field %s", f.name, path) {
				continue
			}
			for _, descriptor := range descriptors {
				assert.True(t, f.fits(descriptor, field), "%s.%s, of type %q, cannot take %s", f.name, path, field.Type, descriptor)
			}
		}
	}
}

const describeIt = "%s.%s: describe it in config/manifests/bases, then run make bundle"

func TestEverySpecFieldHasItsWidget(t *testing.T) {
	specs, _ := forms(t)
	for _, f := range specs {
		for path, field := range f.fields {
			if strings.Contains(path, ".matchLabels") || strings.Contains(path, ".matchExpressions") {
				continue
			}
			_, described := f.descriptors[path]
			assert.True(t, described || strings.HasSuffix(path, "[0]"), describeIt, f.name, path)
			switch {
			case field.Type == "":
				assert.Contains(t, f.descriptors[path], ui+"text", describeIt, f.name, path)
			case field.Type == "boolean":
				assert.Contains(t, f.descriptors[path], ui+"booleanSwitch", describeIt, f.name, path)
			case isSelector(field):
				assert.Len(t, f.arguments(path, ui+"selector:"), 1, describeIt, f.name, path)
			default:
				assert.Equal(t, options(field), f.arguments(path, ui+"select:"), describeIt, f.name, path)
			}
		}
	}
}

func TestEveryStatusFieldIsDescribed(t *testing.T) {
	_, statuses := forms(t)
	for _, f := range statuses {
		for path := range f.fields {
			if !strings.ContainsAny(path, ".[") {
				assert.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(f.descriptors)), func(described string) bool {
					return described == path || strings.HasPrefix(described, path+".")
				}), describeIt, f.name, path)
			}
		}
		if f.fields["phase"] != nil {
			assert.Equal(t, []string{urn + "io.kubernetes.phase"}, f.descriptors["phase"])
		}
		assert.Equal(t, []string{urn + "io.kubernetes.conditions"}, f.descriptors["conditions"])
	}
}

func TestReferencesHavePickers(t *testing.T) {
	kinds := map[string]string{
		"secretRef.name": "Secret", "secretKeyRef.name": "Secret", "serviceAccountRef.name": "ServiceAccount",
		"configMapKeyRef.name": "ConfigMap", "includeFrom.name": "ConfigMap",
	}
	specs, _ := forms(t)
	picked := map[string]string{}
	for _, f := range specs {
		for path := range f.descriptors {
			if picker := f.arguments(path, urn+"io.kubernetes:"); picker != nil {
				steps := strings.Split(path, ".")
				picked[strings.Join(steps[len(steps)-2:], ".")] = picker[0]
			}
		}
	}
	assert.Equal(t, kinds, picked)
}

func TestSchemasHaveNothingThatTheConsoleHides(t *testing.T) {
	for _, f := range slices.Concat(forms(t)) {
		for path, field := range f.fields {
			assert.Empty(t, slices.Concat(field.OneOf, field.AnyOf, field.AllOf), "%s.%s", f.name, path)
		}
	}
}
