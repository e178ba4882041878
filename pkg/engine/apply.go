package engine

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/status/mask"
)

// Result is what Apply or Teardown did.
type Result struct {
	// State must be stored whatever Err is.
	State State
	// Err is nil if the cluster now matches the render, and every hook has run.
	Err error

	// Started is false if Apply stopped at a chart's crds/, before anything that is the instance's own.
	Started bool
	// NewHookRun says that the chart's inputs have changed, and that this Apply started their hooks.
	NewHookRun bool
	// Losses holds the live generated values that this Apply replaced or dropped. Their objects' names are not masked.
	Losses []Loss
	// Applied says that Apply reached the ordinary objects, so that those of the Desired hold their
	// outcomes. The fields below need it.
	Applied bool
	// Settled says that the render is complete, and that each of its objects but for copies is applied.
	Settled      bool
	Disposals    []*inventory.Disposal
	BlockedPrune *BlockedPrune
	Writes       metrics.Writes
	// KindsInUse holds those of State.Kinds that may still have objects, if Err is nil.
	KindsInUse []string
}

// Apply carries out a plan, as far as it can without waiting.
//
// It calls save ahead of the work that a State describes: with the kinds before it creates anything that
// has our marks, and with the hooks' progress before it creates or deletes a hook. Such a State differs from
// the stored one only in Kinds and Hooks, if at all. An error from save ends the Apply.
func (e *Engine) Apply(ctx context.Context, p *Plan, save func(State) error) Result {
	err := e.reserveClusterScope(ctx, p)
	if err == nil {
		err = e.createCRDs(ctx, p)
	}
	if err != nil {
		return Result{State: p.stored, Err: masked(err, p.desired.Secrets)}
	}
	instance := p.desired.input.Instance
	instance.secrets = sets.New(instance.secrets...).Insert(p.desired.Secrets...).UnsortedList()
	result := Result{Started: true}
	result.Err = masked(e.apply(ctx, p, save, &result), instance.secrets)
	result.State, result.Losses = p.next, p.desired.lossesIn(p.appliedEdits(result.Disposals))
	if result.Applied {
		result.KindsInUse = p.kindsInUse()
		result.Writes = report(ctx, p.desired.Objects, result.Disposals, instance.secrets)
	}
	if result.Settled && result.Err == nil {
		instance.secrets, instance.restored = p.desired.Secrets, nil
	}
	return result
}

func (e *Engine) apply(ctx context.Context, p *Plan, save func(State) error, result *Result) error {
	ahead := p.stored
	ahead.Kinds = p.next.Kinds
	if err := save(ahead); err != nil {
		return err
	}
	if err := e.storeGenerated(ctx, p, false); err != nil {
		return err
	}
	result.NewHookRun = p.newHookRun
	if err := e.runPreHooks(ctx, p, save); err != nil {
		return err
	}

	objects := p.desired.Objects
	p.applier.Outgoing = p.deletable()
	p.applier.PruneOrPostHookDue = p.prunes() || p.hooks.StartsPost(p.next.Hooks)
	p.next.Digest = p.applier.Apply(ctx, objects)
	result.Applied = true
	p.forgetJobs()
	// One whose early deletion failed is left to the prune, which reports it.
	early := slices.DeleteFunc(p.applier.Disposals, func(d *inventory.Disposal) bool { return d.Err != nil })
	p.prune.outgoing = slices.DeleteFunc(p.prune.outgoing, func(item inventory.Item) bool {
		return slices.ContainsFunc(early, func(d *inventory.Disposal) bool { return d.ID == item.ID })
	})
	err := p.pruneAndList(ctx, result)
	result.Disposals = append(early, result.Disposals...)
	if err != nil {
		return err
	}
	if err := e.runPostHooks(ctx, p, save); err != nil || !result.Settled || result.BlockedPrune != nil {
		return err
	}
	return e.storeGenerated(ctx, p, true)
}

// forgetJobs drops the finished Jobs that have left the render. A change that is still waiting for a step may be reverted, so
// until it is through, only the failed ones go.
func (p *Plan) forgetJobs() {
	isGone := func(digest string) bool {
		rendered := slices.ContainsFunc(p.desired.Objects, func(o *apply.Object) bool { return o.JobDigest == digest })
		return !rendered && (p.applier.Gate == nil || slices.Contains(p.stored.FailedJobs, digest))
	}
	p.next.FinishedJobs, p.next.FailedJobs = slices.DeleteFunc(p.next.FinishedJobs, isGone), slices.DeleteFunc(p.next.FailedJobs, isGone)
}

// prunes reports whether the prune has anything to do if every object is applied.
func (p *Plan) prunes() bool {
	return p.prune.blocked == nil && !p.prune.renderIncomplete &&
		slices.ContainsFunc(p.prune.outgoing, func(item inventory.Item) bool { return !item.Terminating })
}

// deletable returns the objects that the prune will delete if every object is applied.
func (p *Plan) deletable() []inventory.Item {
	if p.prune.blocked != nil || p.prune.renderIncomplete {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.prune.outgoing), func(item inventory.Item) bool { return !item.PruneDeletes() })
}

// kindsInUse leaves out the tracked kinds of which nothing is rendered any more. A hook that has run keeps
// its kind in use.
func (p *Plan) kindsInUse() []string {
	if p.prune.renderIncomplete {
		return p.next.Kinds
	}
	rendered := sets.Set[schema.GroupKind]{}
	for id := range p.prune.keep {
		rendered.Insert(id.GroupKind())
	}
	var inUse []string
	for _, gvk := range discovery.ParseGVKs(p.next.Kinds) {
		if rendered.Has(gvk.GroupKind()) {
			inUse = append(inUse, discovery.FormatGVK(gvk))
		}
	}
	return inUse
}

// report logs the writes of one Apply, and adds them to the metrics. The context's logger names the instance.
func report(ctx context.Context, objects []*apply.Object, disposals []*inventory.Disposal, secrets []string) metrics.Writes {
	logger := log.FromContext(ctx)
	name := func(id object.ID) string { return mask.Apply(id.String(), secrets) }
	for _, o := range objects {
		if len(o.Removed) > 0 {
			logger.Info("Removed fields that were in the way", "object", name(o.ID), "fields", mask.Apply(strings.Join(o.Removed, ", "), secrets))
		}
		switch {
		case o.Recreated:
			logger.Info("Deleted an object to create it again", "object", name(o.ID))
		case o.Repaired:
			logger.Info("Repaired an object", "object", name(o.ID))
		case o.Written && logger.V(1).Enabled():
			logger.V(1).Info("Applied an object", "object", name(o.ID))
		}
	}
	writes := apply.Count(objects)
	writes.Pruned = logPruned(ctx, disposals, func(live *object.Live) string { return name(live.ID) })
	writes.Count()
	return writes
}

// logPruned logs a line for each object that was deleted or orphaned, and returns their number.
func logPruned(ctx context.Context, disposals []*inventory.Disposal, name func(*object.Live) string) int {
	pruned := 0
	for _, d := range disposals {
		if d.Deleted || d.Orphaned {
			pruned++
			log.FromContext(ctx).Info("Pruned an object", "object", name(d.Live), "deleted", d.Deleted)
		}
	}
	return pruned
}
