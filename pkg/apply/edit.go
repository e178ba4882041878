package apply

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// checkEdit dry-runs an edit that changes an existing object and writes another, and holds back each namespace in which
// a part of it is refused: half of an edit is worse than none. Repairs still go ahead. hooks holds objects that are
// yet to be created ahead of the edit.
//
// It returns the outgoing objects that must be deleted first, which it does only if nothing at all is refused.
func (a *Applier) checkEdit(ctx context.Context, objects []*Object, hooks ...*Object) []inventory.Item {
	writes := slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool { return o.action == leave || o.Copy })
	with := func(needed action) []*Object {
		return slices.DeleteFunc(slices.Clone(writes), func(o *Object) bool { return o.action != needed })
	}
	holders, changes, additions := a.outgoingHolders(slices.DeleteFunc(slices.Clone(writes), func(o *Object) bool { return o.later })), with(change), with(create)
	unserved := slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool {
		// Another addition, such as a Subscription, may be what installs the kind.
		return len(additions) > 0 || o.Copy || o.later || !errors.Is(o.Err, discovery.ErrNotServed)
	})
	if len(holders) == 0 && (len(changes) == 0 || len(changes)+len(additions)+len(unserved) < 2) {
		return nil
	}
	a.dryRunAll(ctx, changes, slices.Concat(writes, hooks))
	checked := changes
	// After a restart, the dry runs may have shown that nothing changes.
	if changes = with(change); len(holders)+len(changes) > 0 {
		a.dryRunAll(ctx, additions, slices.Concat(changes, additions, with(repair), hooks))
		checked = slices.Concat(checked, additions, unserved)
	}
	holdBack(writes, checked, a.Inventory.Owner().Namespace)
	if slices.ContainsFunc(objects, func(o *Object) bool { return o.Err != nil && !o.Copy && !o.mayPassLater() }) {
		return nil
	}
	return holders
}

// findDrifted tells by dry runs which of several objects need no repair, when all that a restart has shown is that one does.
func (a *Applier) findDrifted(ctx context.Context, writes []*Object) {
	unknown := slices.DeleteFunc(slices.Clone(writes), func(o *Object) bool {
		last, _ := a.Cache.get(o.ID)
		return !last.onlyDesired || o.action != repair || o.live == nil
	})
	if len(writes) > 1 {
		// The repair itself reports a refusal.
		object.InStages(unknown, idOf, false, func(o *Object) { _ = a.dryRunOne(ctx, o, nil) })
	}
}

// dryRunAll notes on each object the refusal that it would meet even after the other writes.
func (a *Applier) dryRunAll(ctx context.Context, objects, writes []*Object) {
	written := sets.Set[object.ID]{}
	for _, o := range writes {
		written.Insert(o.ID)
	}
	freed := map[*Object]sets.Set[any]{}
	for _, o := range objects {
		freed[o] = a.freedFor(o, writes)
	}
	object.InStages(objects, idOf, false, func(o *Object) {
		// The server's answer for an object means nothing while what it depends on has yet to change.
		if o.Settled() && !o.accepted && !written.Has(o.prerequisite()) {
			o.Err = a.untilCurrent(ctx, o, func() error { return a.dryRunOne(ctx, o, freed[o]) })
			o.accepted = o.Err == nil
		}
	})
	for _, o := range objects {
		if apierrors.HasStatusCause(o.Err, corev1.NamespaceTerminatingCause) || o.mayPassLater() || (o.Err != nil && o.live == nil && o.needsFirst(writes)) {
			o.Err = nil
		}
	}
}

func (a *Applier) dryRunOne(ctx context.Context, o *Object, freed sets.Set[any]) error {
	if o.live != nil {
		if _, err := a.claim(o); err != nil || o.live.Terminating {
			return err
		}
	}
	tried := o
	if freed.Len() > 0 {
		tried = o.without(freed)
	}
	answer, err := a.send(ctx, tried, true)
	if isImmutable(err) && o.live != nil {
		return a.mayRecreate(o, err)
	}
	// Nothing would change, so nothing need be sent or held back, and from here on drift is known as such.
	if err == nil && o.action != create && o.live != nil && tried == o && object.Snapshot(answer).Equal(o.live) {
		o.action = leave
		a.Cache.set(o.ID, a.entryFor(o, o.live, o.live.Decode()))
		a.Inventory.NoteOwned(o.live)
	}
	return err
}

// holdBack marks the creations and changes in each namespace where one of the checked objects was refused. A
// cluster-scoped one counts for the instance's own namespace too.
func holdBack(writes, checked []*Object, home string) {
	refused := sets.Set[string]{}
	for _, o := range checked {
		if o.Err != nil {
			refused.Insert(o.ID.Namespace, cmp.Or(o.ID.Namespace, home))
		}
	}
	for _, o := range writes {
		o.Withheld = o.Err == nil && o.Waiting == "" && (o.action == create || o.action == change) && !o.Copy && refused.Has(o.ID.Namespace)
	}
}

// prerequisite returns the object by which the server judges this one: its CRD, or a binding's role.
func (o *Object) prerequisite() object.ID {
	if o.crd != nil {
		return o.crd.ID
	}
	if kind := o.ID.GroupKind(); kind != object.RoleBinding && kind != object.ClusterRoleBinding {
		return object.ID{}
	}
	role := object.ID{Group: o.ID.Group, Kind: text(o.body, "roleRef", "kind"), Name: text(o.body, "roleRef", "name")}
	if role.GroupKind() != object.ClusterRole {
		role.Namespace = o.ID.Namespace
	}
	return role
}

// Admission plugins and webhooks have no code for a missing object, only wordings such as these.
var missingWording = regexp.MustCompile(`(?i)not (be )?found|not exist|n't exist|no such|no \w+ with name|missing`)

// needsFirst reports whether o may have been refused only because one of the others is not written yet.
func (o *Object) needsFirst(others []*Object) bool {
	if errors.As(o.Err, new(*inventory.ConflictError)) {
		return false
	}
	// A refusal opens with the object's own name, which others often share.
	message := strings.Replace(o.Err.Error(), `"`+o.ID.Name+`" is `, "", 1)
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" \"'/,;()[]", r) })
	return slices.ContainsFunc(others, func(other *Object) bool {
		scope := other.ID.Namespace
		if other.ID.GroupKind() == object.Namespace {
			scope = other.ID.Name
		}
		switch governs := other.traits().governs; {
		case other == o:
			return false
		case other.ID == o.prerequisite():
			return true
		case governs != nil && (scope == "" || scope == o.ID.Namespace) && governs(o.Err):
			return true
		}
		return other.live == nil && !failsValidation(o.Err) && missingWording.MatchString(message) && slices.Contains(words, other.ID.Name)
	})
}

// failsValidation reports whether the server found an object invalid in itself. A policy's refusal has no type.
func failsValidation(err error) bool {
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causes(err), func(cause metav1.StatusCause) bool { return cause.Type != "" })
}
