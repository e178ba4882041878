package apply

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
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
// that would go through. hooks holds the objects that would be created before these.
func (a *Applier) DryRun(ctx context.Context, objects, hooks []*Object) []Change {
	a.assumeSteps(objects)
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
	changed := slices.DeleteFunc(slices.Clone(writes), func(o *Object) bool { return changes[o].Same() })
	for _, o := range writes {
		switch {
		case apierrors.HasStatusCause(o.Err, corev1.NamespaceTerminatingCause):
			o.Err, o.Skipped = nil, true
		case object.IsNamespaceMissing(o.Err, a.Inventory.Owner().Namespace):
			// The instance is only proposed, and its namespace will exist before it does.
			o.Err = nil
		case o.Err != nil && (o.mayPassLater() || o.needsFirst(slices.Concat(changed, hooks)) || a.freedFor(o, changed).Len() > 0):
			o.Err = nil
		}
	}
	// An edit that would be refused, or must delete something first, takes the checks of a real one.
	if slices.ContainsFunc(objects, func(o *Object) bool { return o.Err != nil || a.freedFor(o, changed).Len() > 0 }) {
		a.checkEdit(ctx, objects, hooks...)
	}
	var accepted []Change
	for _, o := range writes {
		// Whatever it waits for would happen in a real apply.
		o.Waiting = ""
		if o.Settled() && !o.Skipped && !changes[o].Same() {
			accepted = append(accepted, *changes[o])
		}
	}
	return accepted
}

func (a *Applier) previewChange(ctx context.Context, o *Object, change *Change) error {
	if o.live != nil {
		if _, err := a.claim(o); err != nil || o.live.Terminating {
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

// Same reports whether the apply would leave the object as it is.
func (c Change) Same() bool {
	return c.Before != nil && !c.Recreate && len(drift.Changed(c.Before.Object, c.After.Object, drift.Bookkeeping)) == 0
}
