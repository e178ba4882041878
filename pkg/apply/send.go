package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
)

// applyBody sends one forced server-side apply for o. It does not change body.
func (a *Applier) applyBody(ctx context.Context, o *Object, body *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error) {
	options := metav1.ApplyOptions{FieldManager: object.FieldManager, Force: true}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	answer, err := a.Client.Resource(o.Kind.Resource).Namespace(o.ID.Namespace).Apply(ctx, o.ID.Name, body, options)
	return answer, rbac.Explain(err, o.Kind.Resource.GroupResource())
}
