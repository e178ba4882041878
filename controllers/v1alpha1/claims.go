package v1alpha1

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// claims settles who writes an object that several deployments render, such as a ClusterRole. The one
// that its labels name keeps it for as long as it syncs and renders it, and the others leave it alone:
// otherwise each would repair it, and those with other parameters would undo each other for ever.
type claims struct {
	mu      sync.Mutex
	byPlace map[place]claim
	// waiting holds, for each keeper, how to wake those who left an object to it.
	waiting map[place]map[place]func()
}

type claim struct {
	// ids is what the deployment renders, or nil if it has not rendered since the manager started. A set
	// is never changed once it is here.
	ids sets.Set[object.ID]
	// syncing says that it keeps those objects up to date.
	syncing bool
}

func (c *claims) rendered(at place) sets.Set[object.ID] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byPlace[at].ids
}

func (c *claims) set(at place, next claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, known := c.byPlace[at]
	c.byPlace[at] = next
	if !known || last.syncing != next.syncing || !next.ids.IsSuperset(last.ids) {
		c.handOver(at)
	}
}

// suspend notes that a deployment still needs its objects, and no longer looks after them.
func (c *claims) suspend(at place) { c.set(at, claim{ids: c.rendered(at)}) }

func (c *claims) drop(at place) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byPlace, at)
	for _, waiters := range c.waiting {
		delete(waiters, at)
	}
	c.handOver(at)
}

func (c *claims) handOver(keeper place) {
	for _, wake := range c.waiting[keeper] {
		wake()
	}
	delete(c.waiting, keeper)
}

// leaveTo reports whether d should leave an object to its keeper, and then wakes d when that may have
// changed. expected says whether a keeper that has had no pass since the manager started will sync.
func (c *claims) leaveTo(keeper place, id object.ID, d *deployment, expected func() bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, known := c.byPlace[keeper]
	keeps := (held.syncing && held.ids.Has(id)) || (!known && expected())
	if keeps {
		if c.waiting[keeper] == nil {
			c.waiting[keeper] = map[place]func(){}
		}
		c.waiting[keeper][d.place] = d.wake
	}
	return keeps
}
