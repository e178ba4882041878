package v2alpha1

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// WriteInstance creates an instance of which the operator is the author or, if it has a resourceVersion, replaces the
// metadata and spec of that version.
func WriteInstance(ctx context.Context, server client.Writer, next *v2alpha1.TemplateInstance) error {
	if next.ResourceVersion == "" {
		return server.Create(ctx, next)
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: next.Namespace, Name: next.Name}}
	target.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
	// Neither an apply nor a merge patch replaces the whole of a spec.
	return server.Patch(ctx, target, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op":"replace","path":"/metadata","value":%s},{"op":"replace","path":"/spec","value":%s}]`, object.Encode(next.ObjectMeta), object.Encode(next.Spec))))
}

// VersionOf returns the resourceVersion of an instance, or "" for nil.
func VersionOf(instance *v2alpha1.TemplateInstance) string {
	if instance == nil {
		return ""
	}
	return instance.ResourceVersion
}
