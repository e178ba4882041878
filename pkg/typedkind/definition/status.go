package definition

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/fields"
)

// maxLeftOver bounds the status fields that are served although no kept revision declares them. A frozen or held instance
// may still show one, and nothing tells when the last has stopped. Past this number, they all go.
const maxLeftOver = 200

// reserved holds the keys of status that are the operator's own.
var reserved = []string{"conditions", "observedGeneration", "outputs"}

var statusTypes = map[v2alpha1.StatusFieldType]string{
	v2alpha1.StatusFieldInt: "integer", v2alpha1.StatusFieldFloat: "number", v2alpha1.StatusFieldBool: "boolean",
}

// declaredFields returns the entries of a plan or, without one, those that the spec has itself.
func declaredFields(spec *v2alpha1.TemplateSpec, plan *fields.Plan) []v2alpha1.StatusField {
	switch {
	case plan != nil:
		return plan.Fields
	case spec.Status != nil:
		return spec.Status.Fields
	}
	return nil
}

func (in Input) statusSchema(served schema) schema {
	status := schema{
		Type: "object", Description: "The state of this object's TemplateInstance, and the fields that its Template declares.", Properties: properties{},
		// kstatus takes an object that has no status for one that is ready.
		Default: &apiextensionsv1.JSON{Raw: []byte(`{"observedGeneration":-1}`)},
	}
	declared := declaredFields(&in.Template.Spec, in.Plan)
	for _, spec := range in.Kept {
		declared = slices.Concat(declared, declaredFields(spec, nil))
	}
	for _, field := range declared {
		declare(status.Properties, strings.Split(field.Path, "."), cmp.Or(statusTypes[field.Type], "string"))
	}
	maps.Copy(status.Properties, reservedFields())
	maps.DeleteFunc(served.Properties, func(name string, _ schema) bool { return slices.Contains(reserved, name) })
	if withLeftOver := status.DeepCopy(); addLeftOver(withLeftOver.Properties, served.Properties) <= maxLeftOver {
		return *withLeftOver
	}
	return status
}

// declare adds a field. Where entries disagree on a type, or on whether a path has fields below it, any value will do.
func declare(parent properties, path []string, typeName string) {
	wanted := schema{Type: typeName}
	if len(path) > 1 {
		wanted = schema{Type: "object", Properties: properties{}}
	}
	field, exists := parent[path[0]]
	switch {
	case !exists:
		field = wanted
	case field.Type != wanted.Type:
		field = anyValue()
	}
	parent[path[0]] = field
	if field.Type == "object" {
		declare(field.Properties, path[1:], typeName)
	}
}

// addLeftOver adds the served fields whose place is free, and returns their number.
func addLeftOver(wanted, served properties) (added int) {
	for name, before := range served {
		field, taken := wanted[name]
		switch {
		case !taken:
			before.Description = "The Template no longer declares this field."
			wanted[name] = before
			walk(&before, func(part *schema) {
				if len(part.Properties) == 0 {
					added++
				}
			})
		case field.Type == "object":
			added += addLeftOver(field.Properties, before.Properties)
		}
	}
	return added
}

func reservedFields() properties {
	conditions := arrayOf(schema{Type: "object", Required: []string{"type", "status"}, Properties: properties{
		"type":               {Type: "string", Description: "What the condition is about, such as Ready or Healthy."},
		"status":             {Type: "string", Description: "True, False or Unknown."},
		"reason":             {Type: "string", Description: "The cause, as one word."},
		"message":            {Type: "string", Description: "The cause, and what to do about it."},
		"observedGeneration": {Type: "integer", Format: "int64", Description: "The metadata.generation that the condition describes."},
		"lastTransitionTime": {Type: "string", Format: "date-time", Description: "When the status last changed."},
	}})
	conditions.XListType, conditions.XListMapKeys = new("map"), []string{"type"}
	conditions.Description = "Ready says that everything is applied, and Healthy that it works. The others give the details."
	outputs := mapOf(mapOf(schema{Type: "string"}))
	outputs.Description = "The Template's outputs: field name, then key, then value."
	return properties{
		"conditions": conditions, "outputs": outputs,
		"observedGeneration": {Type: "integer", Format: "int64", Description: "The metadata.generation that this status describes, or -1 until the operator has looked."},
	}
}

type column = apiextensionsv1.CustomResourceColumnDefinition

func columns(declared []v2alpha1.APIColumn, status schema) []column {
	list := []column{
		{Name: "Ready", Type: "string", JSONPath: `.status.conditions[?(@.type=="Ready")].status`},
		{Name: "Healthy", Type: "string", JSONPath: `.status.conditions[?(@.type=="Healthy")].status`},
		{Name: "Reason", Type: "string", JSONPath: `.status.conditions[?(@.type=="Ready")].reason`},
	}
	for _, c := range declared {
		field := status
		for key := range strings.SplitSeq(c.Field, ".") {
			field = field.Properties[key]
		}
		if field.Type == "" || field.Type == "object" {
			// A column of this type prints any value.
			field.Type = "string"
		}
		list = append(list, column{Name: c.Name, Type: field.Type, JSONPath: ".status." + c.Field})
	}
	return append(list, column{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"})
}

// FitStatus returns those of an instance's declared fields that the CRD keeps and accepts, and none with a reserved name.
// The result shares no map with declared.
func FitStatus(crd *apiextensionsv1.CustomResourceDefinition, declared map[string]any) map[string]any {
	fitting := fit(rootOf(crd).Properties["status"], declared)
	maps.DeleteFunc(fitting, func(name string, _ any) bool { return slices.Contains(reserved, name) })
	return fitting
}

func fit(s schema, declared map[string]any) map[string]any {
	fitting := map[string]any{}
	for name, value := range declared {
		field := fieldOf(s, name)
		if field == nil || value == nil || !hasType(value, typeOf(*field)) {
			continue
		}
		if number, isFloat := value.(float64); isFloat && field.Type == "integer" && number != math.Trunc(number) {
			continue
		}
		if nested, isObject := value.(map[string]any); !isObject {
			fitting[name] = value
		} else if nested = fit(*field, nested); len(nested) > 0 {
			fitting[name] = nested
		}
	}
	return fitting
}
