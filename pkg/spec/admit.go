package spec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Admits reports whether a Template serves instances in a namespace.
func Admits(template *v2alpha1.Template, namespace *corev1.Namespace) bool {
	var allow, deny *v2alpha1.NamespaceNames
	var selector *metav1.LabelSelector
	if target := template.Spec.TargetNamespaces; target != nil {
		selector = target.Selector
		if target.Explicit != nil {
			allow, deny = target.Explicit.Allow, target.Explicit.Deny
		}
	}
	switch {
	case containsNamespace(deny, namespace.Name):
		return false
	case selector == nil && allow == nil && !isEmpty(deny):
		return true
	case selector == nil && isEmpty(allow):
		// An allow list that came out empty must not open the Template to everyone.
		return namespace.Name == template.Namespace
	case containsNamespace(allow, namespace.Name):
		return true
	}
	// A nil selector converts to one that matches nothing, and an invalid one admits nobody.
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && matcher.Matches(labels.Set(namespace.Labels))
}

func isEmpty(set *v2alpha1.NamespaceNames) bool { return set == nil || len(set.Literal) == 0 }

func containsNamespace(set *v2alpha1.NamespaceNames, namespace string) bool {
	return set != nil && (slices.Contains(set.Literal, namespace) || slices.Contains(set.Literal, "*"))
}
