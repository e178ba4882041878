package definition

import (
	"context"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/crds"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Validate reports what the API server would hold against a new typed object, unknown fields included. Each fault carries
// the path of its field. The status is not checked.
func Validate(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, typed *unstructured.Unstructured) error {
	rules := crds.Rules{Given: []*apiextensionsv1.CustomResourceDefinition{crd}}
	var errs []error
	for _, fault := range rules.Admit(ctx, typed.DeepCopy()) {
		errs = append(errs, messages.Fieldf(fault.Path, "%s", fault.Problem))
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}
