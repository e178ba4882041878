package spec

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

const byName = "metadata.name"

// IndexTemplateNames adds the index that SuggestNamesakes needs to a cache that has yet to start.
func IndexTemplateNames(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &v2alpha1.Template{}, byName, func(template client.Object) []string { return []string{template.GetName()} })
}

// IsWrongReference reports whether an instance that fails for this reason may have meant another Template.
func IsWrongReference(reason string) bool {
	return reason == v2alpha1.ReasonTemplateNotFound || reason == v2alpha1.ReasonNamespaceNotPermitted
}

// SuggestNamesakes says where there is a Template of the name that an instance asks for, or is empty. Tenants read it, so
// it tells only of Templates that they could use in the instance's namespace.
func SuggestNamesakes(ctx context.Context, cache client.Reader, instance *v2alpha1.TemplateInstance) string {
	if typedkind.MarkOf(instance) != nil {
		return "" // A typed object names no Template, so there is nothing to correct.
	}
	wanted, namespace, list := instance.TemplateKey(), &corev1.Namespace{}, &v2alpha1.TemplateList{}
	if cache.Get(ctx, client.ObjectKey{Name: instance.Namespace}, namespace, client.UnsafeDisableDeepCopy) != nil ||
		cache.List(ctx, list, client.MatchingFields{byName: wanted.Name}, client.UnsafeDisableDeepCopy) != nil {
		return "" // A suggestion that cannot be worked out is left out.
	}
	var homes []string
	for i := range list.Items {
		template := &list.Items[i]
		by := template.Spec.InstantiableBy
		usable := template.DeletionTimestamp == nil && by != v2alpha1.InstantiableBySets && by != v2alpha1.InstantiableByKind
		if usable && template.Namespace != wanted.Namespace && Admits(template, namespace) {
			homes = append(homes, template.Namespace)
		}
	}
	if len(homes) == 0 {
		return ""
	}
	slices.Sort(homes)
	return "a Template of that name does serve this namespace: to use it, set spec.templateRef.namespace to " + messages.List(homes, " or ")
}
