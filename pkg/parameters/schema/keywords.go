package schema

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

const (
	intOrString     = "x-kubernetes-int-or-string"
	preserveUnknown = "x-kubernetes-preserve-unknown-fields"
)

// keywords holds the keywords that a schema may have, by the type that they apply to. Those under "" apply to all.
var keywords = map[string][]string{
	"": {
		"type", "format", "enum", "nullable", "title", "description", "example", "externalDocs",
		"allOf", "anyOf", "oneOf", "not", intOrString, preserveUnknown,
	},
	"string":  {"minLength", "maxLength", "pattern"},
	"number":  numberKeywords,
	"integer": numberKeywords,
	"array":   {"items", "minItems", "maxItems", "x-kubernetes-list-type", "x-kubernetes-list-map-keys"},
	"object":  {"properties", "additionalProperties", "required", "minProperties", "maxProperties", "x-kubernetes-map-type"},
}

var numberKeywords = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}

// refused holds the keywords that people will try, and what to do without each.
var refused = map[string]string{
	"default":                  "give the parameter a value, or use the function dig or default in the template",
	"x-kubernetes-validations": "use the other keywords, or the function fail in the template",
	"uniqueItems":              "use x-kubernetes-list-type: set",
}

// prepare checks the keywords of a schema and of those within it, since Kubernetes passes over what it does not know. It
// also completes them, unless they are alternatives: those under allOf, anyOf, oneOf or not, which may only add rules.
func prepare(written any, path string, alternative bool) (faults []string) {
	node, ok := written.(map[string]any)
	if !ok {
		return []string{path + ": must be a schema, such as {type: string}"}
	}
	for _, keyword := range slices.Sorted(maps.Keys(node)) {
		at, value := path+"."+keyword, node[keyword]
		if problem := checkKeyword(node, keyword); problem != "" {
			faults = append(faults, at+": "+problem)
			continue
		}
		_, isBool := value.(bool)
		switch named, isMap := value.(map[string]any); {
		case keyword == "properties" && isMap:
			for _, name := range slices.Sorted(maps.Keys(named)) {
				faults = append(faults, prepare(named[name], at+"["+name+"]", alternative)...)
			}
		case keyword == "items", keyword == "not", keyword == "additionalProperties" && !isBool:
			faults = append(faults, prepare(value, at, alternative || keyword == "not")...)
		case keyword == "allOf", keyword == "anyOf", keyword == "oneOf":
			listed, _ := value.([]any)
			for i, item := range listed {
				faults = append(faults, prepare(item, fmt.Sprintf("%s[%d]", at, i), true)...)
			}
		}
	}
	if !alternative {
		complete(node)
	}
	return faults
}

// checkKeyword says what is wrong with one keyword of a schema, and leaves out the schemas within it.
func checkKeyword(node map[string]any, keyword string) string {
	typeName, _ := node["type"].(string)
	known := slices.Concat(keywords[""], keywords[typeName])
	anywhere := slices.Concat(slices.Collect(maps.Values(keywords))...)
	switch {
	case refused[keyword] != "":
		return "is not supported; " + refused[keyword]
	case !slices.Contains(anywhere, keyword):
		return "is not a keyword that a parameter's schema takes; check its spelling and indentation"
	case typeName != "" && keywords[typeName] == nil && typeName != "boolean":
		// Kubernetes reports the unknown type.
	case typeName != "" && !slices.Contains(known, keyword):
		return fmt.Sprintf("has no effect on the type %s; remove it", typeName)
	}
	value := node[keyword]
	switch value.(type) {
	case map[string]any:
		value = map[string]any{}
	case []any:
		if strings.HasSuffix(keyword, "Of") {
			value = []any{}
		}
	}
	var props apiextensionsv1.JSONSchemaProps
	if value == nil || json.Unmarshal(object.Encode(map[string]any{keyword: value}), &props) != nil {
		return fmt.Sprintf("cannot be %.40s; write it as in a CustomResourceDefinition", object.Encode(node[keyword]))
	}
	// The validator would refuse every value, and not say why.
	if bound, isFloat := value.(float64); isFloat && typeName == "integer" && slices.Contains(numberKeywords, keyword) && bound != math.Trunc(bound) {
		return "must be a whole number for the type integer; round it, or use the type number"
	}
	if props.MultipleOf != nil && *props.MultipleOf <= 0 {
		return "must be above 0"
	}
	format := &spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{cmp.Or(typeName, "string")}, Format: props.Format}}
	if props.Format != "" && (len(validation.GetUnrecognizedFormats(format, environment.DefaultCompatibilityVersion())) > 0) {
		return fmt.Sprintf("Kubernetes knows no format %q for this type; correct it, or use pattern", props.Format)
	}
	return ""
}

// complete gives an object or an array the meaning that it has in OpenAPI, in the form that Kubernetes asks for: if it
// says nothing of its fields or items, it takes any. One that lists its properties takes no others in either form.
func complete(node map[string]any) {
	properties, _ := node["properties"].(map[string]any)
	switch additional := node["additionalProperties"]; {
	case node["type"] == "array" && node["items"] == nil:
		node["items"] = map[string]any{preserveUnknown: true}
	case node["type"] != "object":
	case additional == true, additional == nil && len(properties) == 0:
		delete(node, "additionalProperties")
		node[preserveUnknown] = true
	case additional == false:
		delete(node, "additionalProperties")
		delete(node, preserveUnknown)
	}
}
