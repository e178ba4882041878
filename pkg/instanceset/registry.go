package instanceset

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// Registry finds the sets of a cluster. What it returns may be a cache's own: do not change it.
type Registry struct {
	Reader client.Reader
	Trust  spec.Trust
	// Key is as for Parse.
	Key secretstore.Key
	// Revisions has the version that a set is pinned to. Without it, the Template's current aliases count.
	Revisions *rollout.Store
}

// Parse prepares a set, with the Template that it names.
func (r Registry) Parse(ctx context.Context, set *v2alpha1.TemplateInstanceSet) (*Set, error) {
	template, err := r.templateOf(ctx, set)
	return r.ParseWith(set, template), err
}

// ParseWith prepares a set with this Template, which may be nil. A pinned set's overrides go by the aliases of its version.
func (r Registry) ParseWith(set *v2alpha1.TemplateInstanceSet, template *v2alpha1.Template) *Set {
	s := Parse(set, template, r.Trust, r.Key)
	if template == nil || r.Revisions == nil || len(set.Spec.Overrides) == 0 {
		return s
	}
	// The instances report a version that is not found.
	if pinned, err := r.Revisions.Pinned(template, set.Spec.TemplateRef); err == nil {
		s.current.noteAliases(pinned)
	}
	return s
}

// IsCurrent reports whether a parsed set still stands for this version of it, and for its Template. Of their status,
// only where a pin leads counts.
func (r Registry) IsCurrent(ctx context.Context, parsed *Set, set *v2alpha1.TemplateInstanceSet) bool {
	template, err := r.templateOf(ctx, set)
	if err != nil || (template == nil) != (parsed.Template == nil) || (template != nil && TemplateChanged(parsed.Template, template)) {
		return false
	}
	return sameSpec(set, parsed) && maps.Equal(set.Labels, parsed.Labels) && maps.Equal(set.Annotations, parsed.Annotations)
}

// TemplateChanged reports whether a Template's sets must be parsed again.
func TemplateChanged(before, after *v2alpha1.Template) bool {
	return !sameSpec(before, after) || rollout.PinsChanged(before, after)
}

// sameSpec is false for an object that has since been deleted too, because that advances its generation.
func sameSpec(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration()
}

// templateOf returns nil for a Template that is missing.
func (r Registry) templateOf(ctx context.Context, set *v2alpha1.TemplateInstanceSet) (*v2alpha1.Template, error) {
	template := &v2alpha1.Template{}
	if err := r.Reader.Get(ctx, set.TemplateKey(), template, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return template, nil
}

// Named returns the sets whose instances have this name.
func (r Registry) Named(ctx context.Context, name string) ([]v2alpha1.TemplateInstanceSet, error) {
	return r.list(ctx, func(set *v2alpha1.TemplateInstanceSet) bool { return set.Name == name })
}

// Using returns the sets that refer to a Template.
func (r Registry) Using(ctx context.Context, template client.Object) ([]v2alpha1.TemplateInstanceSet, error) {
	return r.list(ctx, func(set *v2alpha1.TemplateInstanceSet) bool {
		return set.TemplateKey() == client.ObjectKeyFromObject(template)
	})
}

func (r Registry) list(ctx context.Context, keep func(*v2alpha1.TemplateInstanceSet) bool) ([]v2alpha1.TemplateInstanceSet, error) {
	list := &v2alpha1.TemplateInstanceSetList{}
	err := r.Reader.List(ctx, list, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(set v2alpha1.TemplateInstanceSet) bool { return !keep(&set) }), err
}

// OwnerOf returns the set that keeps an instance, with its mark. Both are nil for an instance without a valid mark, and
// for one whose set is gone or not trusted.
func (r Registry) OwnerOf(ctx context.Context, instance *v2alpha1.TemplateInstance) (*v2alpha1.TemplateInstanceSet, *Mark, error) {
	mark := MarkOf(instance, r.Key)
	if mark == nil || r.Trust.Confines(mark.Set.Namespace) {
		return nil, nil, nil
	}
	set := &v2alpha1.TemplateInstanceSet{}
	if err := r.Reader.Get(ctx, mark.Set, set, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, client.IgnoreNotFound(err)
	}
	return set, mark, nil
}

// CheckInstantiable returns a *v2spec.Failure if a Template is for sets or for its kind only and no such thing has written
// this instance, or if the instance only claims to be a typed object's.
func (r Registry) CheckInstantiable(ctx context.Context, template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) error {
	if err := v2spec.CheckTypedMark(r.Key, template, instance); err != nil || template.Spec.InstantiableBy != v2alpha1.InstantiableBySets {
		return err
	}
	if _, mark, err := r.OwnerOf(ctx, instance); err != nil || mark.Covers(instance) {
		return err
	}
	return v2spec.NotInstantiable(template)
}
