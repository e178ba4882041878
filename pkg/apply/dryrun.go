package apply

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Change is what an apply would do to one object.
type Change struct {
	ID object.ID
	// Before is nil for an object that does not exist. After is the server's answer to a dry run or, where
	// it can give none yet, the same as Rendered.
	Before, After, Rendered *unstructured.Unstructured
	// Recreate says that the object would be deleted and created again.
	Recreate bool
}

// DryRun is Apply with dry runs alone. It notes the same failures on the objects, and returns the changes
// that would go through.
func (a *Applier) DryRun(ctx context.Context, objects []*Object) []Change {
	var writes []*Object
	changes := map[*Object]*Change{}
	for _, o := range objects {
		if o.action != leave {
			writes = append(writes, o)
			changes[o] = &Change{ID: o.ID, Rendered: o.body, After: o.body}
		}
	}
	object.InStages(writes, idOf, false, func(o *Object) {
		if o.Waiting == "" {
			o.Err = a.untilCurrent(ctx, o, func() error { return a.previewChange(ctx, o, changes[o]) })
		}
	})
	for _, o := range writes {
		// Whatever it waits for would happen in a real apply.
		o.Waiting = ""
		if apierrors.HasStatusCause(o.Err, corev1.NamespaceTerminatingCause) {
			o.Err, o.Skipped = nil, true
		} else if o.Err != nil && slices.ContainsFunc(writes, func(other *Object) bool { return o.dependsOn(other, changes[other]) }) {
			o.Err = nil
		}
	}
	if slices.ContainsFunc(writes, func(o *Object) bool { return o.Err != nil }) {
		a.dryRunChanges(ctx, writes)
	}
	var accepted []Change
	for _, o := range writes {
		if o.Settled() && !o.Skipped && !changes[o].Same() {
			accepted = append(accepted, *changes[o])
		}
	}
	return accepted
}

func (a *Applier) previewChange(ctx context.Context, o *Object, change *Change) error {
	if o.live != nil {
		if _, err := a.Inventory.Claim(o.live, a.Adopt); err != nil || o.live.Terminating {
			return err
		}
		change.Before = o.live.Decode()
	}
	answer, err := a.send(ctx, o, true)
	if isImmutable(err) {
		change.Recreate = true
		return a.mayRecreate(o, err)
	}
	if err == nil {
		change.After = object.Snapshot(answer).Decode()
	}
	return err
}

// dependsOn reports whether o was refused only because another object, which comes first, is not applied yet.
func (o *Object) dependsOn(other *Object, change *Change) bool {
	if other.ID.Stage() >= o.ID.Stage() || errors.As(o.Err, new(*inventory.ConflictError)) {
		return false
	}
	if change.Before != nil {
		return other.ID == o.prerequisite() && !change.Same()
	}
	return other.ID == o.prerequisite() || other.ID == object.ID{Kind: object.Namespace.Kind, Name: o.ID.Namespace} ||
		(strings.Contains(o.Err.Error(), strconv.Quote(other.ID.Name)) && strings.Contains(o.Err.Error(), "not found"))
}

// Same reports whether the apply would leave the object as it is.
func (c Change) Same() bool {
	return c.Before != nil && !c.Recreate && len(drift.Changed(c.Before.Object, c.After.Object, drift.Bookkeeping)) == 0
}
