// Package schema compiles a parameter's OpenAPI v3 schema, and checks values against it with the API server's own code.
package schema

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxSize bounds a schema's JSON, since it is compiled and run in the manager.
const maxSize = 64 << 10

// root is the one field of the object in which Kubernetes' validators are given a value, since they take nothing else.
const root = "value"

// Schema is a compiled schema. It is shared, so nobody may change it.
type Schema struct {
	// structure and validator are for an object that has the value under root.
	structure *structural.Structural
	validator validation.SchemaValidator
	price     *price
	// completed is the schema as JSON, in the form that a CustomResourceDefinition takes.
	completed []byte
}

// parameterTypes holds, for each type of OpenAPI, the type of parameter that converts to it.
var parameterTypes = map[string]v2alpha1.ParameterType{
	"string":  v2alpha1.ParameterTypeString,
	"number":  v2alpha1.ParameterTypeNumber,
	"integer": v2alpha1.ParameterTypeNumber,
	"boolean": v2alpha1.ParameterTypeBool,
	"array":   v2alpha1.ParameterTypeArray,
	"object":  v2alpha1.ParameterTypeObject,
}

// Type returns the type that values are converted to before they are checked, or "" if the schema allows several.
func (s *Schema) Type() v2alpha1.ParameterType {
	return parameterTypes[s.structure.Properties[root].Type]
}

// Props returns a copy of the schema, in a form that the API server accepts in a CustomResourceDefinition.
func (s *Schema) Props() *apiextensionsv1.JSONSchemaProps {
	props := &apiextensionsv1.JSONSchemaProps{}
	_ = json.Unmarshal(s.completed, props) // compile has done the same.
	return props
}

// compiled spares each reconcile of a fleet the compiling of its Template's schemas.
var compiled = lru.New(1024)

type outcome struct {
	schema *Schema
	err    error
}

// Compile checks the schema of a parameter with this type, which may be "". Its error is one line.
func Compile(raw *apiextensionsv1.JSON, declared v2alpha1.ParameterType) (*Schema, error) {
	key := sha256.Sum256(append([]byte(declared), raw.Raw...))
	entry, _ := compiled.Get(key)
	found, known := entry.(outcome)
	if !known {
		found.schema, found.err = compile(raw.Raw, declared)
		compiled.Add(key, found)
	}
	return found.schema, found.err
}

func compile(raw []byte, declared v2alpha1.ParameterType) (*Schema, error) {
	if len(raw) > maxSize {
		return nil, fmt.Errorf("schema: is larger than the limit of %s; shorten its descriptions, or split the parameter", messages.Size(maxSize))
	}
	var written map[string]any
	if json.Unmarshal(raw, &written) != nil || written == nil {
		return nil, errors.New("schema: must be an object, such as {type: integer, minimum: 1}")
	}
	if err := matchType(written, declared); err != nil {
		return nil, err
	}
	priced, err := priceSchema(written)
	if err != nil {
		return nil, err
	}
	if faults := prepare(written, "schema", false); len(faults) > 0 {
		return nil, errors.New(messages.List(faults, "; "))
	}
	s, props, internal := &Schema{price: priced, completed: object.Encode(written)}, apiextensionsv1.JSONSchemaProps{}, apiextensions.JSONSchemaProps{}
	err = json.Unmarshal(s.completed, &props)
	if err == nil {
		err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&props, &internal, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	wrapper := &apiextensions.JSONSchemaProps{Type: "object", Properties: map[string]apiextensions.JSONSchemaProps{root: internal}}
	if faults := faultsInCRD(wrapper); len(faults) > 0 {
		return nil, errors.New(messages.List(faults, "; "))
	}
	if s.structure, err = structural.NewStructural(wrapper); err == nil {
		s.validator, _, err = validation.NewSchemaValidator(wrapper)
	}
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return s, nil
}

// matchType gives a schema that has no type that of its parameter, and refuses one that has another.
func matchType(written map[string]any, declared v2alpha1.ParameterType) error {
	name, _ := written["type"].(string)
	switch {
	case declared == "":
	case written[intOrString] == true:
		if declared != v2alpha1.ParameterTypeNumber && declared != v2alpha1.ParameterTypeString {
			return fmt.Errorf("schema.%s: contradicts the parameter's type, %s; remove one of them", intOrString, declared)
		}
	case written["type"] == nil && declared == v2alpha1.ParameterTypeBool:
		written["type"] = "boolean"
	case written["type"] == nil:
		written["type"] = string(declared)
	case parameterTypes[name] != "" && parameterTypes[name] != declared:
		return fmt.Errorf("schema.type: %s contradicts the parameter's type, %s; remove one of them", name, declared)
	}
	return nil
}

// faultsInCRD returns what the API server would hold against a CustomResourceDefinition with this schema.
func faultsInCRD(wrapper *apiextensions.JSONSchemaProps) (faults []string) {
	const version, prefix = "v1", "spec.validation.openAPIV3Schema.properties[" + root + "]"
	definition := &apiextensions.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "parameters.example.com"},
		Spec: apiextensions.CustomResourceDefinitionSpec{
			Group: "example.com", Scope: apiextensions.NamespaceScoped, PreserveUnknownFields: new(false),
			Names:      apiextensions.CustomResourceDefinitionNames{Plural: "parameters", Singular: "parameter", Kind: "Parameter", ListKind: "ParameterList"},
			Versions:   []apiextensions.CustomResourceDefinitionVersion{{Name: version, Served: true, Storage: true}},
			Validation: &apiextensions.CustomResourceValidation{OpenAPIV3Schema: wrapper},
		},
		Status: apiextensions.CustomResourceDefinitionStatus{StoredVersions: []string{version}},
	}
	// Only defaults and CEL rules would use the context, and prepare has refused both.
	for _, fault := range crdvalidation.ValidateCustomResourceDefinition(context.Background(), definition) {
		fault.BadValue = field.OmitValueType{}
		faults = append(faults, strings.ReplaceAll(fault.Error(), prefix, "schema"))
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}
