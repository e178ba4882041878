package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// TeardownOptions adapts a Teardown. Its zero value disposes of everything.
type TeardownOptions struct {
	// Cause, if set, is asked why the instance is going, but only if there is something to dispose of.
	Cause func(context.Context) (inventory.DeletionCause, error)
	// Spare is as in Policy.
	Spare func(object.ID) bool
	// InSteps goes from the highest step down, and waits for each to be gone.
	InSteps bool
}

// Teardown deletes or orphans an instance's objects as their policies say, and then removes its generated
// values. It needs only the inventory, so it works whatever has become of the template.
func (e *Engine) Teardown(ctx context.Context, instance *Instance, state State, options TeardownOptions) Result {
	result := Result{State: state}
	result.Err = e.teardown(ctx, instance, options, &result)
	return result
}

func (e *Engine) teardown(ctx context.Context, instance *Instance, options TeardownOptions, result *Result) error {
	items, searchErr := instance.Inventory.Walk(ctx, nil)
	if await.Pending(searchErr) {
		return searchErr
	}
	items = withoutSpared(items, options.Spare)
	cause, err := e.deletionCause(ctx, instance, items, options)
	if err != nil {
		return err
	}
	var unseen []Reference
	var searchCauses errorList
	if searchErr != nil {
		unseen, searchCauses = notFound(result.State.Objects, nil, items, searchErr)
	}
	var lingering, untouched []inventory.Item
	switch {
	// A terminating namespace deletes its objects in no order, and must not be kept waiting.
	case !options.InSteps || cause != inventory.Teardown || e.Terminating(ctx, instance.Inventory.Owner().Namespace):
		result.Disposals = instance.Inventory.Dispose(ctx, items, cause)
	case slices.ContainsFunc(unseen, func(r Reference) bool { return r.Digest != "" }):
		untouched, searchCauses = items, append(searchCauses, errors.New("the other objects stay, since they may be in lower steps"))
	default:
		result.Disposals, lingering, untouched = instance.Inventory.TearDownInSteps(ctx, items, func(item inventory.Item) bool {
			return item.ID.Namespace != "" && e.Terminating(ctx, item.ID.Namespace)
		})
	}
	logTeardown(ctx, result.Disposals)

	left, causes := undisposed(result.Disposals)
	for _, item := range slices.Concat(lingering, untouched) {
		left = append(left, referenceTo(item.Live, false))
	}
	if causes = append(causes, searchCauses...); len(causes)+len(lingering) > 0 {
		result.State.keepObjects(append(left, unseen...))
		return cmp.Or(summarise(nil, nil, causes), waitForDeletion(lingering))
	}
	// After an uninstall the objects live on, and so do their passwords, for whoever takes them back.
	if cause == inventory.Uninstall {
		return nil
	}
	for _, key := range instance.records {
		if err := e.Records.Put(ctx, key, nil); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) deletionCause(ctx context.Context, instance *Instance, items []inventory.Item, options TeardownOptions) (inventory.DeletionCause, error) {
	empty := len(items) == 0
	for _, key := range instance.records {
		record, err := e.Records.Get(key)
		if err != nil {
			return inventory.Teardown, err
		}
		empty = empty && record == nil
	}
	if empty || options.Cause == nil {
		return inventory.Teardown, nil
	}
	return options.Cause(ctx)
}

// logTeardown names no object, because without a render it cannot tell which names hold a Secret's value.
func logTeardown(ctx context.Context, disposals []*inventory.Disposal) {
	deleted, orphaned := 0, 0
	for _, d := range disposals {
		if d.Deleted {
			deleted++
		} else if d.Orphaned {
			orphaned++
		}
	}
	if deleted+orphaned > 0 {
		log.FromContext(ctx).Info("Tore down the instance's objects", "deleted", deleted, "orphaned", orphaned)
	}
}
