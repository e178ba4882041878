package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// AnnotationStep orders an instance's objects: lower steps are applied first, and torn down last.
const AnnotationStep = Prefix + "step"

// StepOf returns the step that an object's annotations state, which is 0 by default and with an error.
func StepOf(annotations map[string]string) (int, error) {
	stated := annotations[AnnotationStep]
	if stated == "" {
		return 0, nil
	}
	step, err := strconv.ParseInt(stated, 10, 32)
	if err != nil {
		return 0, fmt.Errorf(`%s is %q; set it to a 32-bit integer, such as "1"`, AnnotationStep, stated)
	}
	return int(step), nil
}

// TearDownInSteps is Dispose for a teardown that goes from the highest step down. It stops at a step that is not gone,
// and then returns what lingers of that step and what it has not touched. It does not wait for the objects for which
// unordered is true.
func (inv *Inventory) TearDownInSteps(ctx context.Context, items []Item, unordered func(Item) bool) (disposals []*Disposal, lingering, untouched []Item) {
	steps := map[int][]Item{}
	for _, item := range items {
		step, _ := StepOf(item.Annotations.Map()) // Anyone can edit a live annotation, and that must not block the teardown.
		steps[step] = append(steps[step], item)
	}
	order := slices.Sorted(maps.Keys(steps))
	stopped := false
	for len(order) > 1 && !stopped {
		highest := steps[order[len(order)-1]]
		order = order[:len(order)-1]
		deleted, kept := inv.deleteAhead(ctx, highest)
		disposals, untouched = append(disposals, deleted...), append(untouched, kept...)
		for _, d := range deleted {
			if d.Err == nil && !unordered(d.Item) && inv.lingers(ctx, d) {
				lingering = append(lingering, d.Item)
			}
			stopped = stopped || d.Err != nil || len(lingering) > 0
		}
	}
	for _, step := range order {
		untouched = append(untouched, steps[step]...)
	}
	if !stopped {
		return append(disposals, inv.Dispose(ctx, untouched, Teardown)...), nil, nil
	}
	return disposals, lingering, untouched
}

// deleteAhead deletes those of the items that are to be deleted. It returns the others untouched, and the Namespaces
// too, since only one Dispose of them all can tell which Namespace must stay for its contents.
func (inv *Inventory) deleteAhead(ctx context.Context, items []Item) (deleted []*Disposal, kept []Item) {
	disposals := make([]*Disposal, len(items))
	for i, item := range items {
		disposals[i] = &Disposal{Item: item, onlyDelete: true}
	}
	object.InStages(disposals, func(d *Disposal) object.ID { return d.ID }, true, func(d *Disposal) {
		if d.ID.GroupKind() == object.Namespace {
			d.passedOver = true
		} else {
			inv.dispose(ctx, d, Teardown, false)
		}
	})
	for _, d := range disposals {
		if d.passedOver {
			kept = append(kept, d.Item)
		} else {
			deleted = append(deleted, d)
		}
	}
	return deleted, kept
}

// lingers reports whether a deleted object still exists. It asks the server about one that was deleted a moment ago, and
// notes on the disposal if that fails.
func (inv *Inventory) lingers(ctx context.Context, d *Disposal) bool {
	if d.Terminating {
		return true
	}
	live, err := inv.Fetch(ctx, d.Resource, d.ID)
	if live != nil && live.UID == d.UID {
		d.Live = live
		return true
	}
	d.Err = err
	return false
}
