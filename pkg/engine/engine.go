// Package engine is the pipeline from templates to live objects. Build renders, Plan compares the render
// with the cluster, Apply writes the difference, and Teardown removes it all again.
//
// The engine knows no API type. An adapter turns its own objects into an Input and a State, stores the
// State that comes back, and maps each Failure to its own reasons. No call blocks on slow work: it
// returns an *await.Error, and the Input's Enqueue is called when the work is done.
package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
)

// Engine holds what all instances share. It is safe for concurrent use, by one caller for each Instance.
//
// With only Kinds, Renderers and Charts, it can Build without a cluster: lookups then find only what StandIns
// gives them, and every generated value is new.
type Engine struct {
	Kinds     *discovery.Catalog
	Renderers *render.Pool
	Charts    *charts.Fetcher
	// StandIns, if set, answers lookups in place of a cluster.
	StandIns func(watch.Target) ([]*object.Live, error)

	Clients *rbac.Clients
	Rights  *rbac.Operator
	Objects *inventory.Store
	// Records holds the generated values, and Key makes the digests that are safe to publish.
	Records *secretstore.Records
	Key     secretstore.Key
	// Terminating reports whether a namespace is being deleted.
	Terminating func(ctx context.Context, namespace string) bool
	HookTimeout time.Duration

	reserved reservations
}

// Instance is what the engine keeps in memory about one instance between reconciles. Losing it costs
// requests, and never correctness: what must not be lost is in State.
type Instance struct {
	// Inventory watches the instance's objects.
	Inventory *inventory.Inventory

	engine  *Engine
	owner   types.UID
	applied apply.AppliedCache
	records []types.NamespacedName
	// secrets holds those of the renders whose objects may still be live, since they may be named after one.
	secrets []string
	// restored holds the UIDs of the Secrets that were restored along with the instance, and without its record.
	restored []types.UID
	// loaded is from the State of this reconcile, and tells Build whether a chart is being upgraded.
	loaded pastInstall
	// releaseWitness is an object that has shown a Helm release without Secrets to exist, so that the chart need not be
	// rendered as an install again to find it.
	releaseWitness inventory.Item
}

// Open returns the Instance for an owner. objectChanged is called when one of its objects changes, and
// records are the keys under which its templates may have generated values.
func (e *Engine) Open(owner inventory.Owner, objectChanged func(), records ...types.NamespacedName) *Instance {
	return &Instance{Inventory: e.Objects.Open(owner, objectChanged), engine: e, owner: owner.UID, records: records}
}

// Close ends the instance's watches, renders and reservations.
func (i *Instance) Close() {
	i.CancelRenders()
	i.engine.reserved.release(i)
	i.Inventory.Close()
}

// CancelRenders takes the instance out of the queues for render workers and for memory.
func (i *Instance) CancelRenders() {
	i.engine.Renderers.Withdraw(i.requester(types.NamespacedName{}))
	for _, record := range i.records {
		i.engine.Renderers.Withdraw(i.requester(record))
		i.engine.Renderers.Withdraw(i.requester(record) + againstLive)
	}
}

// requester names one of the instance's templates to the render pool or, without a record, the instance
// itself. A build without a cluster has no instance, and needs no name.
func (i *Instance) requester(record types.NamespacedName) string {
	if i == nil {
		return ""
	}
	owner := i.Inventory.Owner()
	return string(owner.UID) + "/" + owner.Namespace + "/" + record.Name
}

// Load tells the instance what it has stored. A reconcile calls it first.
func (i *Instance) Load(state State) {
	i.loaded = state.pastInstall()
	stored := inventory.Stored{
		Tracked:  discovery.ParseGVKs(state.SearchedKinds()),
		Listed:   make(map[object.ID]bool, len(state.Objects)),
		Complete: state.Listed && state.ObjectCount <= len(state.Objects),
	}
	for _, reference := range state.Objects {
		stored.Listed[reference.ID] = reference.Failed
	}
	i.Inventory.SetStored(stored)
}

// Unload ends a reconcile. What the instance has stored need not stay in memory a second time until the next Load.
func (i *Instance) Unload() { i.Inventory.SetStored(inventory.Stored{}) }

// ownedObjects returns the objects that the watches show to be the instance's. With an error, the list
// lacks the kinds that the error names.
func (i *Instance) ownedObjects() ([]*object.Live, error) {
	items, err := i.Inventory.Candidates()
	var owned []*object.Live
	for _, item := range items {
		if i.Inventory.Owns(item.Live) {
			owned = append(owned, item.Live)
		}
	}
	return owned, err
}
