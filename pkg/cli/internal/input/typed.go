package input

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Publishes returns the kind that a Template asks to publish. It returns false for any other object, and for a spec.api
// that is left for the CRD to refuse.
func (o *Object) Publishes() (typedkind.Kind, bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "api")
	fields, _ := value.(map[string]any)
	api := &v2alpha1.APISpec{}
	if !o.IsV2alpha1Template() || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, api) != nil || api.Group == "" || api.Kind == "" {
		return typedkind.Kind{}, false
	}
	template := &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{API: api}}
	template.Namespace, template.Name = o.GetNamespace(), o.GetName()
	return typedkind.Of(template)
}

// Kinds holds published kinds. A command that has a cluster may add those that are published there.
type Kinds map[schema.GroupKind]typedkind.Kind

// KindsOf returns the kinds that the Templates among some objects publish. It refuses a second Template for a kind or for
// its CRD's name. Of a Template that comes in several versions, the last counts.
func KindsOf(objects []*Object) (Kinds, error) {
	kinds, publishers := Kinds{}, []*Object{}
	var errs []error
	for _, o := range objects {
		kind, publishes := o.Publishes()
		if !publishes {
			continue
		}
		for _, earlier := range publishers {
			if other, _ := earlier.Publishes(); !mayBeSame(earlier, o) && (other.GVK.GroupKind() == kind.GVK.GroupKind() || other.CRDName() == kind.CRDName()) {
				errs = append(errs, o.Explain(messages.Fieldf("spec.api", "%s: Template %s at %s publishes %s as %s too; give only one, or publish another kind",
					v2alpha1.ReasonCRDConflict, earlier.GetName(), earlier.position("spec.api"), other.GVK.Kind, other.CRDName())))
				break
			}
		}
		kinds[kind.GVK.GroupKind()], publishers = kind, append(publishers, o)
	}
	return kinds, errors.Join(errs...)
}

// mayBeSame allows for an object that has yet to get its namespace.
func mayBeSame(a, b *Object) bool {
	return a.GetName() == b.GetName() && (a.GetNamespace() == b.GetNamespace() || a.GetNamespace() == "" || b.GetNamespace() == "")
}

// Recognize sets Typed on the objects of these kinds, and refuses those in a version that is not served. Call it before
// Admit, which gives typed objects their namespace.
func (k Kinds) Recognize(objects ...*Object) error {
	var errs []error
	for _, o := range objects {
		kind, published := k[o.GroupVersionKind().GroupKind()]
		switch {
		case !published || o.Ours():
		case kind.GVK != o.GroupVersionKind():
			errs = append(errs, o.Explain(messages.Fieldf("apiVersion", "Template %s publishes %s only in %s; write that", kind.Template.Name, kind.GVK.Kind, kind.GVK.GroupVersion())))
		default:
			o.Typed = &kind
		}
	}
	return errors.Join(errs...)
}

// Resembling returns, sorted, the kinds that are in the group of an unknown kind, and those that only have its name.
func (k Kinds) Resembling(unknown schema.GroupKind) (sameGroup, sameName []string) {
	for kind := range k {
		if kind.Group == unknown.Group {
			sameGroup = append(sameGroup, kind.String())
		} else if strings.EqualFold(kind.Kind, unknown.Kind) {
			sameName = append(sameName, kind.String())
		}
	}
	slices.Sort(sameGroup)
	slices.Sort(sameName)
	return sameGroup, sameName
}

// SetInSpec sets a field of an object's spec. It takes a spec that is null for an empty one, as the API server does.
func SetInSpec(u *unstructured.Unstructured, value any, path ...string) error {
	if u.Object["spec"] == nil {
		delete(u.Object, "spec")
	}
	return unstructured.SetNestedField(u.Object, value, append([]string{"spec"}, path...)...)
}
