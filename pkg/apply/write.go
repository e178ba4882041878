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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// createOnly is a resourceVersion that no object has. The server ignores it for an absent object and
// answers 409 for an existing one, so one request creates without ever overwriting.
const createOnly = "1"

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
		adopting, err := a.Inventory.Claim(o.live, a.Adopt)
		if err != nil {
			return err
		}
		if a.leavesAlone(o) {
			o.Skipped = true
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
	return err
}

func (a *Applier) dryRunChange(ctx context.Context, o *Object) error {
	return a.untilCurrent(ctx, o, func() error {
		if o.live == nil || o.live.Terminating {
			return nil
		}
		if _, err := a.Inventory.Claim(o.live, a.Adopt); err != nil {
			return err
		}
		answer, err := a.send(ctx, o, true)
		if isImmutable(err) {
			return a.mayRecreate(o, err)
		}
		// Nothing would change, so nothing need be sent or held back, and from here on drift is known as such.
		if err == nil && object.Snapshot(answer).Equal(o.live) {
			o.action = leave
			a.Cache.set(o.ID, a.entryFor(o, o.live, o.live.Decode()))
			a.Inventory.NoteOwned(o.live)
		}
		return err
	})
}

// untilCurrent repeats attempt, after reading o afresh, for as long as our view of it proves stale.
func (a *Applier) untilCurrent(ctx context.Context, o *Object, attempt func() error) error {
	var err error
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
	if o.action == repair {
		o.Repaired = o.live == nil || a.values(o, o.live, o.live.Decode()) != next.values
		next.fight = last.fight
		if o.Repaired {
			next.fight = last.fight.repaired(before, answer)
		}
	}
	o.live = live
	a.Cache.set(o.ID, next)
	a.Inventory.NoteWrite(o.item())
	return nil
}

func (a *Applier) send(ctx context.Context, o *Object, dryRun bool) (*unstructured.Unstructured, error) {
	return a.applyBody(ctx, o, a.request(o), dryRun)
}

// request returns the body to send, with the preconditions under which it is right.
func (a *Applier) request(o *Object) *unstructured.Unstructured {
	body := object.WithOwnMetadata(o.body)
	if o.live == nil {
		body.SetResourceVersion(createOnly)
		return body
	}
	if !a.Ignore.Empty() {
		body = a.withLiveValues(o)
	}
	body.SetUID(o.live.UID)
	// Carried values, and the decision to take an object over, hold only for the state that we saw.
	if !a.Ignore.Empty() || !a.Inventory.Owns(o.live) {
		body.SetResourceVersion(o.live.ResourceVersion)
	}
	return body
}

// withLiveValues gives the ignored fields their live values. The object's identity and the operator's
// own keys are never ignored.
func (a *Applier) withLiveValues(o *Object) *unstructured.Unstructured {
	live := o.live.Decode()
	body := &unstructured.Unstructured{
		Object: runtime.DeepCopyJSON(drift.Carry(o.body.Object, live.Object, object.AppliedFields(live), a.Ignore)),
	}
	body.SetGroupVersionKind(o.Kind.GVK)
	body.SetNamespace(o.ID.Namespace)
	body.SetName(o.ID.Name)
	withOurs := func(carried, rendered map[string]string) map[string]string {
		maps.DeleteFunc(carried, func(key, _ string) bool { return strings.HasPrefix(key, inventory.Prefix) })
		merged := ours(rendered, rendered)
		maps.Copy(merged, carried)
		return merged
	}
	body.SetLabels(withOurs(body.GetLabels(), o.body.GetLabels()))
	body.SetAnnotations(withOurs(body.GetAnnotations(), o.body.GetAnnotations()))
	a.Inventory.Owner().Mark(body)
	return body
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
