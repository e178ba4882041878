package apply

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// This file holds back the creations and changes of a step until the steps below it are ready.

// unknownStep is that of an object with an invalid annotation. Any step might have to follow it, so it is the lowest.
const unknownStep = math.MinInt

// Verdict says why an object holds back the steps above its own. The zero value holds back nothing.
type Verdict struct {
	Message string
	// Failed says that it is Degraded, and not merely on its way.
	Failed bool
}

// Gate is a closed step, with the objects below it that keep it so.
type Gate struct {
	Step     int
	Blockers []Blocker
}

// Blocker is an object that keeps a Gate closed.
type Blocker struct {
	*Object
	Verdict
}

func (o *Object) readStep() {
	var err error
	if o.Step, err = inventory.StepOf(stated(o.Rendered, "annotations")); err != nil {
		o.Step, o.Err = unknownStep, err
	}
}

// inSteps groups the objects by step, lowest first.
func (a *Applier) inSteps(objects []*Object) [][]*Object {
	if a.Judge == nil || !slices.ContainsFunc(objects, func(o *Object) bool { return o.Step != objects[0].Step }) {
		return [][]*Object{objects}
	}
	byStep := map[int][]*Object{}
	for _, o := range objects {
		byStep[o.Step] = append(byStep[o.Step], o)
	}
	var steps [][]*Object
	for _, step := range slices.Sorted(maps.Keys(byStep)) {
		steps = append(steps, byStep[step])
	}
	return steps
}

// digestRenders gives each object its Digest, if there are steps.
func (a *Applier) digestRenders(objects []*Object) {
	if len(a.inSteps(objects)) == 1 {
		return
	}
	for _, o := range objects {
		o.Digest = a.Key.Digest(object.Encode(o.Rendered.Object))[:16]
	}
}

// AppliedDigest returns the Digest to store for an object, once Apply has run.
func (a *Applier) AppliedDigest(o *Object) string {
	if o.Settled() {
		return o.Digest
	}
	return a.Stored.Digests[o.ID]
}

// isGated reports whether an object's write is a creation or a change, and not a repair or an update of our marks.
func (a *Applier) isGated(o *Object) bool {
	// A lower step may be what installs the kind.
	due := o.action == create || o.action == change || errors.Is(o.Err, discovery.ErrNotServed)
	return due && o.Digest != a.Stored.Digests[o.ID]
}

// wasHeld reports whether the last apply, which Stored describes, left an object's change for later.
func (a *Applier) wasHeld(o *Object) bool {
	_, listed := a.Stored.Generations[o.ID]
	return listed && len(a.Stored.Digests) > 0 && o.Digest != a.Stored.Digests[o.ID]
}

// applyInSteps writes one step after the other, and sets Gate if one of them has to wait.
func (a *Applier) applyInSteps(ctx context.Context, objects []*Object) {
	steps := a.inSteps(objects)
	var unjudged []*Object
	for i, step := range steps {
		mustOpen := a.PruneOrPostHookDue && i == len(steps)-1
		if a.Gate == nil && i > 0 && (mustOpen || slices.ContainsFunc(step, a.isGated)) {
			a.Gate, unjudged = a.gateOf(step[0].Step, unjudged), nil
		}
		if a.Gate != nil {
			a.hold(ctx, step)
		} else if slices.ContainsFunc(step, (*Object).needsWrite) {
			markLater(steps, i)
			a.makeWay(ctx, a.checkEdit(ctx, slices.Concat(steps[i:]...)))
		}
		writes := slices.DeleteFunc(slices.Clone(step), func(o *Object) bool { return !o.needsWrite() })
		object.InStages(writes, idOf, false, func(o *Object) { o.Err = a.write(ctx, o) })
		unjudged = append(unjudged, step...)
	}
}

// gateOf returns nil if none of the lower objects holds the step back.
func (a *Applier) gateOf(step int, lower []*Object) *Gate {
	var blockers []Blocker
	for _, o := range lower {
		if verdict := a.verdictOn(o); verdict.Message != "" {
			blockers = append(blockers, Blocker{o, verdict})
		}
	}
	if len(blockers) == 0 {
		return nil
	}
	return &Gate{Step: step, Blockers: blockers}
}

func (a *Applier) verdictOn(o *Object) Verdict {
	switch {
	case o.Skipped && a.hasFailed(o):
		return Verdict{Failed: true, Message: "has failed and was removed; it runs again when its spec changes"}
	case o.Skipped:
		return Verdict{}
	case !o.Settled() || o.live == nil:
		return Verdict{Message: cmp.Or(o.Waiting, "is not applied")}
	}
	return a.Judge(o.live)
}

// hold leaves the creations and changes of a closed step for later. Our marks are kept current, so that neither strict
// mode nor the teardown of a restored object waits for the step.
func (a *Applier) hold(ctx context.Context, step []*Object) {
	for _, o := range step {
		if !a.isGated(o) {
			continue
		}
		o.Held = true
		if errors.Is(o.Err, discovery.ErrNotServed) {
			o.Err = nil
		}
		if o.Err != nil || o.live == nil {
			continue
		}
		// Once marked, a Secret would no longer be compared with the generated values.
		if _, restored := a.Inventory.Origin(o.live); a.Inventory.Owns(o.live) || (restored && o.Compared == nil) {
			o.Err = a.Inventory.UpdateMarks(ctx, o.item())
		}
	}
}

// assumeSteps prepares a dry run, which takes every step as if the ones before it had done their work.
func (a *Applier) assumeSteps(objects []*Object) {
	steps := a.inSteps(objects)
	first := slices.IndexFunc(steps, func(step []*Object) bool { return slices.ContainsFunc(step, a.isGated) })
	markLater(steps, max(first, 0))
	for _, o := range objects {
		if o.later && a.isGated(o) && errors.Is(o.Err, discovery.ErrNotServed) {
			o.Err, o.Waiting, o.action = nil, "a lower step may install its kind", create
		}
	}
}

// markLater notes which objects come after the step at this index.
func markLater(steps [][]*Object, current int) {
	for i, step := range steps {
		for _, o := range step {
			o.later = i > current
		}
	}
}

// mayPassLater reports whether an object of a later step was refused for a cause that the steps before it could
// remove, by bringing a kind, a schema, a webhook or a right. So only a refusal that none can cure holds them back.
func (o *Object) mayPassLater() bool {
	invalid := (failsValidation(o.Err) || isMisshapen(o.Err)) && clientscheme.Scheme.IsGroupRegistered(o.ID.Group)
	return o.later && o.Err != nil && !invalid && !errors.As(o.Err, new(*inventory.ConflictError))
}
