// Package instanceset says what a TemplateInstanceSet means: which namespaces get which instance, whose an instance
// is, what is written next, and how the set stands. It writes nothing. The set's controller, admission and the
// commands share it.
package instanceset

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Set is a parsed TemplateInstanceSet, with its Template. It is shared, so nobody may change it.
type Set struct {
	*v2alpha1.TemplateInstanceSet
	// Template is nil while that is missing.
	Template *v2alpha1.Template
	// Invalid says why the set selects nothing and, unless it is being deleted, writes nothing. It is nil for a valid
	// set. Each error that it joins carries the path of its field.
	Invalid error

	key      secretstore.Key
	trusted  bool
	selector labels.Selector
	current  *revision
	// revisions holds current, and those that the status keeps.
	revisions map[string]*revision
}

// Parse prepares a set. key signs the marks of its instances. A command that cannot read the key passes nil, and then
// every mark is believed.
func Parse(set *v2alpha1.TemplateInstanceSet, template *v2alpha1.Template, trust spec.Trust, key secretstore.Key) *Set {
	s := &Set{TemplateInstanceSet: set, Template: template, key: key, trusted: !trust.Confines(set.Namespace)}
	var selectorErr, valuesErr error
	s.selector, selectorErr = metav1.LabelSelectorAsSelector(&set.Spec.NamespaceSelector)
	s.current, valuesErr = parseRevision(set.Namespace, set.Spec.SetValues)
	s.Invalid = errors.Join(trust.CheckSet(set), messages.Under("spec.namespaceSelector", selectorErr), valuesErr)
	s.revisions = map[string]*revision{s.current.Name: s.current}
	for _, stored := range set.Status.Revisions {
		if parsed, err := parseRevision(set.Namespace, stored.Values); err == nil {
			parsed.Aliases, s.revisions[parsed.Name] = stored.Aliases, parsed
		}
	}
	s.current.Aliases, s.revisions[s.current.Name] = s.revisions[s.current.Name].Aliases, s.current
	if template != nil {
		s.current.noteAliases(template)
	}
	return s
}

// Selects reports whether a namespace is to have an instance.
func (s *Set) Selects(namespace *corev1.Namespace) bool {
	return s.Invalid == nil && s.DeletionTimestamp == nil && namespace.DeletionTimestamp == nil && s.selector.Matches(labels.Set(namespace.Labels))
}

// InstanceFor returns the instance that the set's values, as they are now, give a selected namespace.
func (s *Set) InstanceFor(namespace *corev1.Namespace) *v2alpha1.TemplateInstance {
	return s.marked(s.newInstance(namespace.Name), s.current.specFor(namespace), v2alpha1.InstanceRevision{Name: s.current.Name})
}

func (s *Set) newInstance(namespace string) *v2alpha1.TemplateInstance {
	instance := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.Name}}
	instance.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
	return instance
}

// policy returns the rollout that an edit of the set's values follows, or nil if it reaches every instance at once.
// Without the Template that is not known, and its name may be mistyped, so the instances keep what they have.
func (s *Set) policy() *v2alpha1.RolloutSpec {
	switch {
	case s.Template == nil:
		return &v2alpha1.RolloutSpec{Paused: true}
	case rollout.Staged(s.Template):
		return s.Template.Spec.Rollout
	}
	return nil
}

// orphans reports whether the instances that the set lets go of are left in place. It fails for a deletion policy that
// is neither Delete nor Orphan.
func (s *Set) orphans() (bool, error) {
	orphan, err := inventory.AsksToOrphan(s.Labels, s.Annotations)
	if err != nil {
		err = fmt.Errorf("no instance is removed, since the set's %w", err)
	}
	return orphan || !s.trusted, err
}
