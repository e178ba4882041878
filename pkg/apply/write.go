package apply

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// errMoved asks for another attempt from a fresh read.
var errMoved = errors.New("it keeps changing")

func (a *Applier) write(ctx context.Context, o *Object) error {
	err := a.untilCurrent(ctx, o, func() error {
		switch {
		case o.live == nil:
			return a.commit(ctx, o)
		case o.live.Terminating:
			return a.replace(ctx, o)
		}
		adopting, err := a.claim(o)
		if err != nil {
			return err
		}
		if a.leavesAlone(o) {
			o.Skipped = true
			return nil
		}
		if o.Compared != nil && *o.Compared != o.live.ResourceVersion && !a.Inventory.HasWritten(o.live) {
			o.Waiting = "it has just changed, and must be compared with the generated values again"
			return nil
		}
		if adopting && o.body.GetAnnotations()[inventory.AnnotationDeletionPolicy] == "" {
			// DefaultToOrphan writes as the operator, so first see that the apply itself would be allowed.
			if _, err := a.send(ctx, o, true); err != nil {
				return err
			}
			kept, err := a.Inventory.DefaultToOrphan(ctx, o.item())
			if err != nil {
				return err
			}
			o.live = kept
		}
		if err = a.commit(ctx, o); isImmutable(err) {
			return a.recreate(ctx, o, err)
		}
		return err
	})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		o.Skipped = true
		return nil
	}
	if err == nil && o.Written && o.live.Shared {
		return a.endSharing(ctx, o)
	}
	return err
}

// claim returns an error if the live object is not ours to write, and whether writing it adopts it.
func (a *Applier) claim(o *Object) (adopting bool, err error) {
	o.takenOver = !a.Inventory.Owns(o.live) && o.action != repair
	return a.Inventory.Claim(o.live, a.Adopt)
}

// untilCurrent repeats attempt, after reading o afresh, for as long as our view of it proves stale.
func (a *Applier) untilCurrent(ctx context.Context, o *Object, attempt func() error) error {
	var err error
	if last, _ := a.Cache.get(o.ID); last.unwatched {
		if o.live, err = a.Inventory.Fetch(ctx, o.Kind.Resource, o.ID); err != nil {
			return err
		}
	}
	for range inventory.Attempts {
		if err = attempt(); !isStale(err, o.live != nil) {
			return err
		}
		live, err := a.Inventory.Fetch(ctx, o.Kind.Resource, o.ID)
		if err != nil {
			return err
		}
		o.live = live
	}
	return err
}

func isStale(err error, existed bool) bool {
	return errors.Is(err, errMoved) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		(existed && apierrors.IsNotFound(err)) ||
		slices.ContainsFunc(causes(err), func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" })
}

// mayHaveHappened reports whether an error is anything but the server's refusal.
func mayHaveHappened(err error) bool {
	var status *apierrors.StatusError
	return !errors.As(err, &status) || status.ErrStatus.Code >= http.StatusInternalServerError
}

// replace makes way for an object whose predecessor is terminating.
func (a *Applier) replace(ctx context.Context, o *Object) error {
	if _, err := a.Inventory.Claim(o.live, a.Adopt); err != nil {
		return err
	}
	if !slices.Contains(o.live.Finalizers, inventory.Finalizer) {
		o.Waiting = "it is still being deleted"
		if len(o.live.Finalizers) > 0 {
			o.Waiting += ", held by the finalizers " + strings.Join(o.live.Finalizers, ", ")
		}
		return nil
	}
	if _, err := a.Inventory.RemoveFinalizer(ctx, o.item()); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	o.live = nil
	return a.commit(ctx, o)
}

// commit applies the object and takes the server's answer as the new measure of drift.
func (a *Applier) commit(ctx context.Context, o *Object) error {
	last, _ := a.Cache.get(o.ID)
	before := a.readForFight(ctx, o, last.fight)
	answer, err := a.send(ctx, o, false)
	if err != nil {
		if mayHaveHappened(err) {
			a.Inventory.NoteUncertainWrite(o.ID)
		}
		return err
	}
	// The watch may have been quicker than the answer.
	live := a.Inventory.Cached(o.Kind.Resource, o.ID)
	object.DropLastApplied(answer)
	if live == nil || live.ResourceVersion != answer.GetResourceVersion() {
		live = object.Snapshot(answer)
	}
	if live.Terminating {
		return errMoved
	}
	next := a.entryFor(o, live, answer)
	o.Written = o.live == nil || o.live.ResourceVersion != live.ResourceVersion
	if o.Written && o.live != nil {
		o.Previous = o.live
	}
	next.unwatched = !maps.Equal(ours(o.body.GetLabels(), live.Labels.Map()), ours(o.body.GetLabels(), o.body.GetLabels()))
	if o.action == repair {
		o.Repaired = o.live == nil || !a.entryFor(o, o.live, o.live.Decode()).sameValues(next)
		next.fight = last.fight
		if o.Repaired {
			next.fight = last.fight.repaired(before, answer)
		}
	}
	next.follow(last, o.action)
	o.live = live
	a.Cache.set(o.ID, next)
	a.Inventory.NoteWrite(o.item())
	return nil
}

func (o *Object) item() inventory.Item {
	return inventory.Item{Live: o.live, Resource: o.Kind.Resource}
}

func causes(err error) []metav1.StatusCause {
	var status *apierrors.StatusError
	if errors.As(err, &status) && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Causes
	}
	return nil
}
