package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Observe returns the instance's own live objects, and notes in state the Jobs and hooks that have ended.
// It needs no render and sends no request. With an error, the list lacks the kinds that the error names.
func (i *Instance) Observe(state *State) ([]*object.Live, error) {
	owned, err := i.ownedObjects()
	state.NoteFinished(owned)
	return owned, err
}

// MaintainOptions adapts Maintain.
type MaintainOptions struct {
	// Includes picks the objects that are the instance's, or are to become so.
	Includes func(inventory.Item) bool
	// UpdateMarks corrects the marks that a restore or a change of sync mode has outdated.
	UpdateMarks bool
}

// Maintain takes the place of Apply for an instance that is frozen, suspended or failing. It keeps the
// watches open, and lists in state the objects that are missing from it. It removes no entry, since a
// missing object is still rendered.
func (i *Instance) Maintain(ctx context.Context, state *State, options MaintainOptions) error {
	items, err := i.Inventory.CheckCandidates(ctx)
	if await.Pending(err) {
		return err
	}
	errs := []error{err}
	references, listed := slices.Clone(state.Objects), state.ObjectIDs()
	for _, item := range items {
		if !options.Includes(item) {
			continue
		}
		if options.UpdateMarks && i.Inventory.Outdated(item.Live) {
			errs = append(errs, i.Inventory.UpdateMarks(ctx, item))
		}
		if !listed.Has(item.ID) && !item.Terminating && !hooks.IsHook(item.Live) {
			references = append(references, referenceTo(item.Live, false))
		}
	}
	// A list that is cut short cannot tell a lost entry from one that it had no room for.
	if state.ObjectCount <= len(state.Objects) {
		state.setObjects(references)
	}
	return errors.Join(errs...)
}
