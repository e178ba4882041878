package v1alpha1

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// annotationRendered holds a keyed digest of the object as rendered. It tells a new render from drift,
// also after a restart, and shows one deployment whether another has written what it would.
const annotationRendered = inventory.ReferencePrefix + "rendered"

// track makes sure that whatever is applied next can be found again, and that nobody sweeps it away.
func (e *Engine) track(ctx context.Context, p *pass) error {
	e.claims.set(p.place, claim{ids: p.wanted.Union(e.claims.rendered(p.place)), syncing: p.sync})
	confirmed := sets.New(p.tracked...)
	var pending bool
	p.usedKinds, pending = apply.Track(ctx, slices.Concat(p.objects, p.dueHooks()), p.inventory, e.Rights, confirmed)
	// A kind also stays in use for a hook that has run.
	wanted := sets.Set[schema.GroupKind]{}
	for id := range p.wanted {
		wanted.Insert(id.GroupKind())
	}
	for _, gvk := range discovery.ParseGVKs(p.tracked) {
		if wanted.Has(gvk.GroupKind()) {
			p.usedKinds.Insert(discovery.FormatGVK(gvk))
		}
	}
	p.inventory.SetStored(inventory.Stored{Tracked: discovery.ParseGVKs(sets.List(confirmed.Union(p.usedKinds)))})
	if _, err := p.inventory.Nominated(); pending || await.Pending(err) {
		return await.For(await.Watch, "a watch")
	}
	if confirmed.IsSuperset(p.usedKinds) {
		return nil
	}
	return p.track(ctx, p.usedKinds)
}

func (e *Engine) applier(ctx context.Context, p *pass) *apply.Applier {
	return &apply.Applier{
		Client: e.Dynamic, Inventory: p.inventory, AppliedCache: p.ledger, Key: e.Key,
		Stored: apply.Stored{Digest: p.receipt.digest, FinishedJobs: p.receipt.jobs},
		Terminating: func(name string) bool {
			namespace, _ := e.namespace(ctx, name) // The server has the last word on one that the cache lacks.
			return namespace != nil && namespace.DeletionTimestamp != nil
		},
		Yields: e.yields(ctx, p),
	}
}

func (e *Engine) apply(ctx context.Context, p *pass) error {
	p.digests = map[object.ID]string{}
	for i, o := range p.objects {
		body := p.documents[i].Object
		p.digests[o.ID] = e.Key.Digest(object.Encode(body.Object))
		annotations := map[string]string{}
		maps.Copy(annotations, body.GetAnnotations())
		annotations[annotationRendered] = p.digests[o.ID]
		body.SetAnnotations(annotations)
	}
	started := p.receipt.jobs
	p.receipt.digest, p.receipt.jobs = e.applier(ctx, p).Apply(ctx, p.objects), nil
	for _, o := range p.objects {
		if o.JobDigest != "" && ((o.Settled() && o.Exists()) || slices.Contains(started, o.JobDigest)) {
			p.receipt.jobs = append(p.receipt.jobs, o.JobDigest)
		}
		if o.Fight != nil {
			p.again = sooner(p.again, max(o.Fight.Next(), time.Millisecond))
		}
	}
	did := apply.Tally(p.objects)
	did.Count()
	p.wrote = did.Applied > 0
	return nil
}

// yields returns the test for the existing objects that this pass leaves as they are.
func (e *Engine) yields(ctx context.Context, p *pass) func(*object.Live) bool {
	// A deletion with --cascade=orphan takes our references off, perhaps before the cache shows it. To
	// put one back would have the object collected after all.
	leaving := sync.OnceValue(func() bool {
		current := stub(p.kind, p.instance)
		err := e.APIReader.Get(ctx, client.ObjectKeyFromObject(current), current)
		if err != nil {
			p.again = sooner(p.again, time.Second)
		}
		return err != nil || current.UID != p.uid || current.DeletionTimestamp != nil
	})
	return func(live *object.Live) bool {
		if live.Controller == "" && leaving() {
			return true
		}
		rendered, noted := live.Annotations[annotationRendered]
		current := rendered == p.digests[live.ID]
		if keeper := (place{p.kind, inventory.KeeperOf(live)}); keeper != p.place && keeper.Name != "" {
			p.shares(live.ID)
			expected := func() bool { return p.willSync(ctx, keeper) }
			if (current && !p.sync) || e.claims.leaveTo(keeper, live.ID, p.deployment, expected) {
				return true
			}
		} else if keeper.Name == "" && !p.sync && live.ID.Namespace != p.Namespace {
			// The vendor's operator made it, for namespaces that will never be rendered again.
			p.shares(live.ID)
		}
		_, ignored := live.Labels[v1alpha1.IgnoreUpdatesLabel]
		return ignored && (current || !noted)
	}
}

// prune removes what has left the render, unless its successor may be among what failed, and sums up.
func (e *Engine) prune(ctx context.Context, p *pass) error {
	mappingFailures := p.describeCopies()
	var failures, waiting []string
	for _, o := range p.objects {
		if o.Err != nil && !o.Copy {
			failures = append(failures, fmt.Sprintf("%s: %v", o.ID, o.Err))
		} else if o.Err == nil && o.Waiting != "" {
			waiting = append(waiting, fmt.Sprintf("%s: %s", o.ID, o.Waiting))
		}
	}
	if len(failures)+len(waiting) == 0 && !p.unsure {
		e.claims.set(p.place, claim{ids: p.wanted, syncing: p.sync})
		pruned, err := e.removeOwn(ctx, p.deployment, p.wanted, inventory.Prune)
		metrics.Writes{Pruned: pruned}.Count()
		if p.wrote = p.wrote || pruned > 0; await.Pending(err) {
			return err
		} else if err != nil {
			failures = append(failures, err.Error())
		}
	}
	switch {
	case len(failures) > 0:
		return fail(v1alpha1.ReasonApplyingResources, "%s", messages.List(append(failures, mappingFailures...), "\n"))
	case len(mappingFailures) > 0:
		return fail(v1alpha1.ReasonMappingResources, "%s", messages.List(mappingFailures, "\n"))
	case len(waiting) > 0:
		return &waitingError{messages.List(waiting, "\n")}
	}
	if p.unsure {
		p.usedKinds.Insert(p.tracked...)
	}
	e.watchOnly(p.inventory, p.usedKinds)
	return nil
}

// watchOnly drops an inventory's watches on other kinds than these.
func (e *Engine) watchOnly(inv *inventory.Inventory, names sets.Set[string]) {
	record, watched := inventory.Stored{Tracked: discovery.ParseGVKs(sets.List(names))}, sets.Set[discovery.Kind]{}
	for _, gvk := range record.Tracked {
		if kind, err := e.Kinds.Nearest(gvk); err == nil {
			watched.Insert(kind)
		}
	}
	inv.SetStored(record)
	inv.Narrow(watched)
}

// removeOwn disposes of a deployment's objects in its own namespace, and counts them. Those elsewhere,
// and those that other namespaces render too, go with their Template or in their fleet's sweep.
func (e *Engine) removeOwn(ctx context.Context, d *deployment, keep sets.Set[object.ID], occasion inventory.DeletionCause) (int, error) {
	items, err := d.inventory.Walk(ctx, keep)
	items = slices.DeleteFunc(items, func(item inventory.Item) bool {
		return item.ID.Namespace != d.Namespace || e.isShared(d.place, item.ID)
	})
	removed, disposalErr := dispose(ctx, d.inventory, items, occasion)
	return removed, errors.Join(err, disposalErr)
}

func dispose(ctx context.Context, inv *inventory.Inventory, items []inventory.Item, occasion inventory.DeletionCause) (int, error) {
	removed := 0
	var failures []string
	for _, d := range inv.Dispose(ctx, items, occasion) {
		if d.Err != nil {
			failures = append(failures, fmt.Sprintf("%s could not be removed: %v", d.ID, d.Err))
		} else if d.Deleted || d.Orphaned {
			removed++
		}
	}
	if len(failures) > 0 {
		return removed, errors.New(messages.List(failures, "\n"))
	}
	return removed, nil
}
