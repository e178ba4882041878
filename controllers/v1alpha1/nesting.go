package v1alpha1

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

// maxDepth is how many levels of instances, of either API, there may be below one that no instance renders.
const maxDepth = 8

// checkDepth fails an instance that is too far down to render further instances. Only administrators write these
// Templates, so it guards against mistakes alone, and believes the marks.
func (r *Reconciler) checkDepth(ctx context.Context, instance client.Object, objects []*apply.Object) error {
	if !slices.ContainsFunc(objects, isInstance) {
		return nil
	}
	for range maxDepth {
		parent, key := markedParent(instance)
		if parent == nil {
			return nil
		}
		if err := r.Client.Get(ctx, key, parent, client.UnsafeDisableDeepCopy); err != nil {
			return client.IgnoreNotFound(err)
		}
		instance = parent
	}
	return &v1spec.Error{Reason: v1alpha1.ReasonApplyingResources, Err: fmt.Errorf("the instance renders further instances, but it is "+
		"%d levels below the instance %s, and instances may be nested only %[1]d deep; have the Template stop rendering instances sooner",
		maxDepth, instance.GetName())}
}

func isInstance(o *apply.Object) bool {
	return (o.ID.Group == v1alpha1.GroupVersion.Group || o.ID.Group == v2alpha1.GroupVersion.Group) &&
		(o.ID.Kind == v1alpha1.KindInstance || o.ID.Kind == v1alpha1.KindClusterInstance)
}

// markedParent returns the key of the instance that has rendered an object, and an empty one of its kind or else nil.
func markedParent(child client.Object) (client.Object, client.ObjectKey) {
	switch kind, key := inventory.ReferenceMarks(child.GetLabels(), child.GetAnnotations()); kind {
	case v1alpha1.KindInstance:
		return &v1alpha1.TemplateInstance{}, key
	case v1alpha1.KindClusterInstance:
		return &v1alpha1.ClusterTemplateInstance{}, client.ObjectKey{Name: key.Name}
	}
	if key := inventory.MarkedOwner(child); key.Name != "" {
		return &v2alpha1.TemplateInstance{}, key
	}
	return nil, client.ObjectKey{}
}
