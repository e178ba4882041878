package definition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Validate reports what the API server would hold against a new typed object, unknown fields included. Each fault carries
// the path of its field. Metadata and status are not checked.
func Validate(crd *apiextensionsv1.CustomResourceDefinition, typed *unstructured.Unstructured) error {
	root := &apiextensions.JSONSchemaProps{}
	conversionErr := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(rootOf(crd), root, nil)
	shape, shapeErr := structural.NewStructural(root)
	validator, _, validatorErr := validation.NewSchemaValidator(root)
	if err := errors.Join(conversionErr, shapeErr, validatorErr); err != nil {
		return fmt.Errorf("the schema of CRD %s: %w", crd.Name, err)
	}
	content := typed.DeepCopy().Object
	delete(content, "status")
	var errs []error
	for _, path := range pruning.PruneWithOptions(content, shape, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		errs = append(errs, messages.Fieldf(path, "unknown field; check its spelling and indentation"))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(content, shape)
	defaulting.Default(content, shape)
	for _, fault := range append(validation.ValidateCustomResource(nil, content, validator), listtype.ValidateListSetsAndMaps(nil, shape, content)...) {
		problem := strings.ReplaceAll(fault.ErrorBody(), fault.Field+" in body ", "")
		if fault.Field == "<nil>" {
			// The text of a failed anyOf or oneOf has the path.
			errs = append(errs, messages.At("spec", errors.New(fault.Detail)))
		} else {
			errs = append(errs, messages.Fieldf(fault.Field, "%s", problem))
		}
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}
