package cases

import (
	"maps"
	"strings"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// isTyped reports whether an object is of the kind that the case's Template publishes. The render refuses a wrong version.
func (in inputs) isTyped(o *input.Object) bool {
	kind, publishes := in.template.Publishes()
	return publishes && o.Is(kind.GVK.Group, kind.GVK.Kind)
}

// plainTyped returns an object of a kind, whose fields are written in the keys of the case.
func (c *testCase) plainTyped(kind typedkind.Kind) *input.Object {
	inCase := strings.NewReplacer("metadata.", "", "spec."+typedkind.InstanceKey+".", "", "spec.", "parameters.", "spec[", "parameters[")
	typed := c.document.Object(map[string]any{"spec": map[string]any{}}, inCase.Replace)
	typed.SetGroupVersionKind(kind.GVK)
	return typed
}

// setFields puts the case's parameters in place of a typed object's own, under any of their names.
func (c *testCase) setFields(typed *input.Object, aliases parameters.Aliases) error {
	spec, _ := typed.Object["spec"].(map[string]any)
	for name := range c.Parameters {
		maps.DeleteFunc(spec, func(own string, _ any) bool { return aliases.Current(own) == aliases.Current(name) })
	}
	for name, value := range c.Parameters {
		if err := input.SetInSpec(typed.Unstructured, value, name); err != nil {
			return c.faultf("parameters", "they cannot be added to the %s: %v", typed.GetKind(), err)
		}
	}
	return nil
}
