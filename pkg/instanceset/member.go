package instanceset

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Member is a namespace that a set selects, or in which it still has an instance.
type Member struct {
	Namespace *corev1.Namespace
	// Selected is false for a member that is leaving, whose instance is the set's and is not being deleted yet.
	Selected bool
	// Instance has the set's name. It is nil if the namespace has none.
	Instance *v2alpha1.TemplateInstance
	// Mark is nil unless Instance is the set's.
	Mark *Mark
	// Conflict says why the set may not take Instance over.
	Conflict error
	// WriteErr is the error of the last write to the instance. The controller sets it.
	WriteErr error

	// on names the revision that the instance is kept in line with. It is the current one for an instance to which
	// the difference does not matter, so that an edit writes only to the namespaces that it concerns.
	on string
	// updated says that the instance is the set's, and has the spec of the current revision.
	updated bool
	// outdated says that the instance is about to get other values, with no turn to wait for.
	outdated bool
}

// Members holds the members of a set by the name of their namespace.
type Members map[string]*Member

// Members looks at every namespace.
func (r Registry) Members(ctx context.Context, set *Set) (Members, error) {
	namespaces := &corev1.NamespaceList{}
	if err := r.Reader.List(ctx, namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	members := Members{}
	for i := range namespaces.Items {
		member, err := r.member(ctx, set, new(namespaces.Items[i]))
		if err != nil {
			return nil, err
		}
		if member != nil {
			members[member.Namespace.Name] = member
		}
	}
	return members, nil
}

// Member looks at one namespace. It returns nil if the set has nothing to do with it.
func (r Registry) Member(ctx context.Context, set *Set, name string) (*Member, error) {
	namespace := &corev1.Namespace{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return r.member(ctx, set, namespace)
}

func (r Registry) member(ctx context.Context, set *Set, namespace *corev1.Namespace) (*Member, error) {
	instance := &v2alpha1.TemplateInstance{}
	err := r.Reader.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: set.Name}, instance, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return set.member(namespace, nil), nil
	}
	if err != nil {
		return nil, err
	}
	m := set.member(namespace, instance)
	if m == nil || m.Mark != nil {
		return m, nil
	}
	switch owner, _, err := r.OwnerOf(ctx, instance); {
	case err != nil:
		return nil, err
	case owner != nil:
		m.Conflict = fmt.Errorf("TemplateInstance %s belongs to TemplateInstanceSet %s; have only one of the two select the namespace, or rename one",
			client.ObjectKeyFromObject(instance), client.ObjectKeyFromObject(owner))
	case typedkind.MarkOf(instance) != nil:
		m.Conflict = fmt.Errorf("TemplateInstance %s belongs to %s; delete that, or give the set another name",
			client.ObjectKeyFromObject(instance), typedkind.MarkOf(instance))
	case instance.TemplateKey() != set.TemplateKey():
		m.Conflict = fmt.Errorf("TemplateInstance %s already exists, and is of another Template, %s; delete it, or give the set another name",
			client.ObjectKeyFromObject(instance), instance.TemplateKey())
	}
	return m, nil
}

func (s *Set) member(namespace *corev1.Namespace, instance *v2alpha1.TemplateInstance) *Member {
	m := &Member{Namespace: namespace, Selected: s.Selects(namespace), Instance: instance, on: s.current.Name}
	if instance != nil {
		if mark := MarkOf(instance, s.key); mark != nil && mark.Set == client.ObjectKeyFromObject(s) {
			m.Mark = mark
		}
	}
	if !m.Selected {
		// A terminating namespace deletes its instance itself, and an invalid selector says nothing of who should leave.
		if !m.isKept() || namespace.DeletionTimestamp != nil || (s.Invalid != nil && s.DeletionTimestamp == nil) {
			return nil
		}
		return m
	}
	if m.isKept() {
		wanted := digest(s.current.specFor(namespace))
		m.updated = m.Mark.Spec == wanted && m.Mark.Covers(instance)
		if name := s.revisionOf(m.Mark); s.policy() != nil && name != s.current.Name && s.specOn(name, m) != wanted {
			m.on = name
		}
		m.outdated = m.on == s.current.Name && m.Mark.Spec != wanted
	}
	return m
}

// isKept reports whether the member has an instance that is the set's, and is not being deleted.
func (m *Member) isKept() bool { return m.Mark != nil && m.Instance.DeletionTimestamp == nil }

// revisionOf returns the name of the revision that a rollout has left an instance on. One that is complete has brought
// every instance along, also those that it had no need to write.
func (s *Set) revisionOf(mark *Mark) string {
	if stored := s.Status.Rollout; stored != nil && stored.CompleteRevision != "" && mark.Revision.Rollout <= stored.CompleteNumber {
		return stored.CompleteRevision
	}
	return mark.Revision.Name
}

// specOn returns a digest of the spec that a revision gives a member. If the revision was not kept, that is the spec
// which the set last wrote.
func (s *Set) specOn(name string, m *Member) string {
	if kept := s.revisions[name]; kept != nil {
		return digest(kept.specFor(m.Namespace))
	}
	return m.Mark.Spec
}

// seenStatus returns the instance's status if that describes the spec which it has now, and otherwise an empty one.
func (m *Member) seenStatus() v2alpha1.TemplateInstanceStatus {
	if m.Instance.Status.ObservedGeneration != m.Instance.Generation {
		return v2alpha1.TemplateInstanceStatus{}
	}
	return m.Instance.Status
}
