package apply

import (
	"context"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
)

// applyBody fits body to its schema, and sends it as a forced server-side apply for o. It does not change body.
func (a *Applier) applyBody(ctx context.Context, o *Object, body *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error) {
	fitted, err := o.fittedForApply(ctx, body)
	if err != nil {
		return nil, err
	}
	answer, err := a.applyAsIs(ctx, o, fitted, dryRun)
	switch {
	case o.Lenient && !o.hasSurplus && isMisshapen(err):
		o.hasSurplus = true
		return a.applyBody(ctx, o, body, dryRun)
	case isImmutable(err) && !reflect.DeepEqual(fitted, body):
		// Helm and earlier releases sent nulls, which the server stored as "". In a field that cannot change,
		// such as a selector, they must go on being sent.
		if answer, again := a.applyAsIs(ctx, o, body, dryRun); again == nil {
			return answer, nil
		}
	case len(nulledFields(err)) > 0:
		return a.applyEmptied(ctx, o, fitted, dryRun, err)
	}
	return answer, err
}

func (a *Applier) applyAsIs(ctx context.Context, o *Object, body *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error) {
	options := metav1.PatchOptions{FieldManager: object.FieldManager, Force: new(true)}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	// The client's own Apply sends plain JSON, which the server reads as YAML.
	text := yamltext.FromJSON(object.Encode(body.Object))
	answer, err := a.Client.Resource(o.Kind.Resource).Namespace(o.ID.Namespace).Patch(ctx, o.ID.Name, types.ApplyYAMLPatchType, text, options)
	return answer, rbac.Explain(err, o.Kind.Resource.GroupResource())
}

// isMisshapen reports whether the server found that a body does not fit its schema. It has no code for that.
func isMisshapen(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed to create typed patch object")
}
