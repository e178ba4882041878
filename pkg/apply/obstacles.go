package apply

import (
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// An obstacle is a live field that keeps an apply from giving the rendered object: a list item whose merge key was
// edited, the other member of a union, a deprecated twin, or a field that leaves the render and has a second owner. An
// apply never removes what is not ours alone. So we first make each obstacle ours, in managedFields, and then one
// apply takes the object to its final form, with no state in between for its controller to act on.

// maxSuspects bounds the dry runs that one search for obstacles may cost.
const maxSuspects = 16

// send applies an object, or dry-runs that. It costs one request unless something is in the way.
func (a *Applier) send(ctx context.Context, o *Object, dryRun bool) (*unstructured.Unstructured, error) {
	r := a.request(o)
	if o.live == nil {
		return a.applyBody(ctx, o, r.body, dryRun)
	}
	if err := o.checkStickyFields(r.body); err != nil {
		return nil, err
	}
	var refusal error
	if !a.expectsObstacles(o, r) {
		answer, err := a.applyBody(ctx, o, r.body, dryRun)
		if !mayBeObstructed(err) || !hasExtras(o, r) {
			return answer, err
		}
		refusal = err
	}
	c, err := a.newClearing(ctx, o, r)
	if err != nil {
		return nil, err
	}
	return c.apply(ctx, refusal, dryRun)
}

// compareCached compares a request with the snapshot, which has the record of our own fields only.
func compareCached(o *Object, r request) *drift.Comparison {
	live := o.live.Decode()
	return drift.Compare(r.body.Object, live.Object, object.AppliedFields(live), r.ignore)
}

func hasExtras(o *Object, r request) bool {
	return o.live.OtherWriters || len(compareCached(o, r).Extras) > 0
}

// expectsObstacles reports whether the snapshot hints at an obstacle that the server would not complain of.
func (a *Applier) expectsObstacles(o *Object, r request) bool {
	if o.live.Shared || a.Inventory.Inherits(o.live) || len(o.staleTwins(r)) > 0 {
		return true
	}
	if !o.live.OtherWriters {
		return false
	}
	comparison := compareCached(o, r)
	return comparison.Unsure || len(a.displacing(o, comparison, func(drift.Field) bool { return true })) > 0
}

// displacing leaves out the items that stood beside ours while those were whole, and all of a former manager's.
func (a *Applier) displacing(o *Object, comparison *drift.Comparison, isOthers func(drift.Field) bool) []drift.Field {
	last, _ := a.Cache.get(o.ID)
	return comparison.Displacing(func(item drift.Field) bool {
		return !o.takenOver && !o.traits().sharesItems && !slices.Contains(last.addedItems, item.ID()) && isOthers(item)
	}, o.action == repair)
}

// mayBeObstructed reports whether the server found the merged object invalid in a way that removing a field could
// rightly cure. That an object is too large is no reason to remove others' data.
func mayBeObstructed(err error) bool {
	return failsValidation(err) && !isImmutable(err) && !isStale(err, true) &&
		!apierrors.HasStatusCause(err, metav1.CauseTypeTooLong) && !apierrors.HasStatusCause(err, metav1.CauseTypeTooMany)
}

// clearing is one apply that removes the obstacles in its way.
type clearing struct {
	*Applier
	request
	object *Object
	// live has every manager's fields.
	live *unstructured.Unstructured
	// stored is who owns what, and base who is to once the obstacles that need no search are ours.
	stored, base managers
	obstacles    []drift.Field
}

func (a *Applier) newClearing(ctx context.Context, o *Object, r request) (*clearing, error) {
	live, err := a.Inventory.FetchWhole(ctx, o.Kind.Resource, o.ID)
	if err != nil {
		return nil, err
	}
	if live == nil || !o.live.SameButStatus(object.Snapshot(live.DeepCopy())) {
		return nil, errMoved
	}
	c := &clearing{Applier: a, request: r, object: o, live: live}
	if c.stored, err = managersOf(live); err != nil {
		return nil, err
	}
	others := recordOf(c.stored.othersFields())
	comparison := drift.Compare(r.body.Object, live.Object, c.stored.allRecords(), r.ignore)
	c.obstacles = append(o.staleTwins(r), a.displacing(o, comparison, func(item drift.Field) bool { return item.In(others) })...)
	c.base = c.stored.unshare(r.ignore, o.takenOver).take(c.obstacles...)
	if a.Inventory.Inherits(o.live) {
		c.base = c.base.succeedHelm(r.ignore)
	}
	return c, nil
}

// apply takes the server's refusal of a plain apply, if one was sent. It changes no owner until a dry run has passed.
func (c *clearing) apply(ctx context.Context, err error, dryRun bool) (*unstructured.Unstructured, error) {
	var answer *unstructured.Unstructured
	if !reflect.DeepEqual(c.base.merge(c.body, c.live), c.stored.merge(c.body, c.live)) {
		answer, err = c.preview(ctx, nil)
	} else if err == nil {
		if answer, err = c.applyBody(ctx, c.object, c.body, dryRun); err == nil {
			return answer, nil
		}
	}
	var refused []drift.Field
	if mayBeObstructed(err) {
		refused, answer, err = c.search(ctx, err)
	}
	if err != nil || dryRun {
		return answer, err
	}
	version, err := c.storeManagers(ctx, c.object, c.live, c.base.take(refused...))
	if err != nil {
		return nil, err
	}
	for _, obstacle := range slices.Concat(c.obstacles, refused) {
		c.object.Removed = append(c.object.Removed, obstacle.String())
	}
	if c.body.GetResourceVersion() != "" {
		c.body.SetResourceVersion(version)
	}
	return c.applyBody(ctx, c.object, c.body, false)
}

// preview dry-runs the object that the apply would give if these fields were ours too.
func (c *clearing) preview(ctx context.Context, taken []drift.Field) (*unstructured.Unstructured, error) {
	body, err := c.object.fitted(ctx, c.body)
	if err != nil {
		return nil, err
	}
	merged := object.WithOwnMetadata(&unstructured.Unstructured{Object: c.base.take(taken...).merge(body, c.live)})
	merged.SetResourceVersion(c.live.GetResourceVersion())
	patch, err := client.MergeFrom(c.live).Data(merged)
	if err != nil {
		return nil, err
	}
	return c.mergePatch(ctx, c.object, patch, []string{metav1.DryRunAll})
}

// search asks the server which of the fields that we do not render are the cause of a refusal. It tries without those
// beside the ones that the server named, and then further out. If all that is refused too, the fault is the render's.
func (c *clearing) search(ctx context.Context, refusal error) ([]drift.Field, *unstructured.Unstructured, error) {
	// What others merely added, such as a sidecar, goes only if it has a name or a port that we render.
	last, _ := c.Cache.get(c.object.ID)
	collides := apierrors.HasStatusCause(refusal, metav1.CauseTypeFieldValueDuplicate)
	remaining := c.extrasOf(c.base.merge(c.body, c.live))
	all := slices.DeleteFunc(c.extrasOf(c.live.Object), func(extra drift.Extra) bool {
		return !slices.ContainsFunc(remaining, func(other drift.Extra) bool { return other.ID() == extra.ID() }) ||
			(!collides && (extra.Addition || slices.Contains(last.addedItems, extra.ID())))
	})
	tried := 0
	for distance := range drift.MaxDistance + 1 {
		suspects := slices.DeleteFunc(slices.Clone(all), func(extra drift.Extra) bool {
			return !slices.ContainsFunc(causes(refusal), func(cause metav1.StatusCause) bool { return extra.Distance(cause.Field) <= distance })
		})
		if len(suspects) == tried {
			continue
		}
		tried = len(suspects)
		answer, err := c.preview(ctx, fieldsOf(suspects))
		switch {
		case err == nil:
			return c.narrow(ctx, suspects, answer, refusal)
		// Removing a field may itself be an immutable change, which must not lead to a deletion.
		case mayHaveHappened(err), isImmutable(err) && slices.ContainsFunc(causes(refusal), isImmutableCause):
			return nil, nil, err
		}
	}
	return nil, nil, refusal
}

// narrow returns those suspects that the server cannot do with, given its answer to a dry run without them all.
func (c *clearing) narrow(ctx context.Context, suspects []drift.Extra, answer *unstructured.Unstructured, refusal error) ([]drift.Field, *unstructured.Unstructured, error) {
	defaults := c.extrasOf(answer.Object)
	needed := fieldsOf(slices.DeleteFunc(suspects, func(suspect drift.Extra) bool {
		return slices.ContainsFunc(defaults, func(back drift.Extra) bool {
			return back.ID() == suspect.ID() && reflect.DeepEqual(back.Value, suspect.Value)
		})
	}))
	if len(needed) == 0 || len(needed) > maxSuspects {
		return nil, nil, refusal
	}
	for i := len(needed) - 1; i >= 0 && len(needed) > 1; i-- {
		fewer := slices.Delete(slices.Clone(needed), i, i+1)
		if next, err := c.preview(ctx, fewer); err == nil {
			needed, answer = fewer, next
		} else if !apierrors.IsInvalid(err) {
			return nil, nil, err
		}
	}
	return needed, answer, nil
}

func (c *clearing) extrasOf(version map[string]any) []drift.Extra {
	return drift.Compare(c.body.Object, version, c.stored.allRecords(), c.ignore).Extras
}

func fieldsOf(extras []drift.Extra) []drift.Field {
	fields := make([]drift.Field, len(extras))
	for i, extra := range extras {
		fields[i] = extra.Field
	}
	return fields
}
