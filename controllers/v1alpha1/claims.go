package v1alpha1

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

// claims settles who writes an object that several placements render, such as a ClusterRole. The one
// that its labels name writes it for as long as it syncs and renders it, and the others leave it alone:
// otherwise each would repair it, and those with other parameters would undo each other for ever.
type claims struct {
	mu          sync.Mutex
	byPlacement map[v1spec.Placement]claim
	// waiting holds, for each writer, how to enqueue those who left an object to it.
	waiting map[v1spec.Placement]map[v1spec.Placement]func()
}

type claim struct {
	// ids is what the placement renders, or nil if it has not rendered since the manager started. A set
	// is never changed once it is here.
	ids sets.Set[object.ID]
	// syncing says that it keeps those objects up to date.
	syncing bool
}

func (c *claims) rendered(at v1spec.Placement) sets.Set[object.ID] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byPlacement[at].ids
}

func (c *claims) set(at v1spec.Placement, updated claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, known := c.byPlacement[at]
	c.byPlacement[at] = updated
	if !known || last.syncing != updated.syncing || !updated.ids.IsSuperset(last.ids) {
		c.enqueueWaiting(at)
	}
}

// suspend notes that a placement still needs its objects, and no longer updates them.
func (c *claims) suspend(at v1spec.Placement) { c.set(at, claim{ids: c.rendered(at)}) }

func (c *claims) drop(at v1spec.Placement) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byPlacement, at)
	for _, waiters := range c.waiting {
		delete(waiters, at)
	}
	c.enqueueWaiting(at)
}

func (c *claims) enqueueWaiting(writer v1spec.Placement) {
	for _, enqueue := range c.waiting[writer] {
		enqueue()
	}
	delete(c.waiting, writer)
}

// leaveTo reports whether a placement should leave an object to its writer, and then enqueues it when that
// may have changed. willSync answers for a writer that has not been reconciled since the manager started.
func (c *claims) leaveTo(writer v1spec.Placement, id object.ID, state *placementState, willSync func() bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, known := c.byPlacement[writer]
	writes := (held.syncing && held.ids.Has(id)) || (!known && willSync())
	if writes {
		if c.waiting[writer] == nil {
			c.waiting[writer] = map[v1spec.Placement]func(){}
		}
		c.waiting[writer][state.at] = state.enqueue
	}
	return writes
}
