package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// prunePlan holds the objects that have left the render.
type prunePlan struct {
	// keep holds everything that is still rendered, and leftHooks, which have left the render and stay.
	keep      sets.Set[object.ID]
	leftHooks []inventory.Item
	outgoing  []inventory.Item
	// searchErr says why outgoing may be incomplete.
	searchErr error
	// renderIncomplete says that the render may lack objects through no wish of its author.
	renderIncomplete bool
	blocked          *BlockedPrune
	// base is the next State's PruneBase, unless the prune goes through in full.
	base int
}

// BlockedPrune is a prune that is over Policy.MaxPrunePercent, and has no approval.
type BlockedPrune struct {
	// Objects would be deleted, out of Base.
	Objects []object.ID
	Base    int
	// Digest is the PruneApproval that lets exactly this prune through.
	Digest string
}

func (e *Engine) planPrune(ctx context.Context, p *Plan) error {
	d := p.desired
	keep := d.IDs()
	outgoing, err := d.input.Instance.Inventory.Walk(ctx, keep)
	if await.Pending(err) {
		return err
	}
	ordinary := p.stored.ObjectIDs()
	outgoing, leftHooks := hooks.SplitLeftovers(outgoing, ordinary)
	for _, item := range leftHooks {
		keep.Insert(item.ID)
	}
	p.prune = prunePlan{
		keep: keep, leftHooks: leftHooks, outgoing: withoutSpared(outgoing, d.input.Policy.Spare), searchErr: err,
		// With the same inputs, only discovery can have taken an object out of a chart's render.
		renderIncomplete: d.Chart != nil && !p.newHookRun && p.next.Hooks.Complete && e.Kinds.Incomplete(),
	}
	// The share is of the objects from before the change, which the ones that it added must not dilute.
	before := cmp.Or(p.stored.PruneBase, p.stored.ObjectCount, len(d.Objects)+len(p.prune.outgoing))
	p.prune.base, p.prune.blocked = checkPruneLimit(d.input.Policy, withoutHooks(p.prune.outgoing, ordinary), before)
	return nil
}

// withoutHooks returns the items that count as the instance's objects.
func withoutHooks(items []inventory.Item, ordinary sets.Set[object.ID]) []inventory.Item {
	return slices.DeleteFunc(slices.Clone(items), func(item inventory.Item) bool { return hooks.IsOnlyHook(item.Live, ordinary) })
}

func withoutSpared(items []inventory.Item, spare func(object.ID) bool) []inventory.Item {
	return slices.DeleteFunc(items, func(item inventory.Item) bool { return spare != nil && spare(item.ID) })
}

// checkPruneLimit returns the number of objects that the limit is a share of, or 0 if it does not apply,
// and the prune if it is blocked.
func checkPruneLimit(policy Policy, outgoing []inventory.Item, before int) (int, *BlockedPrune) {
	var deleted []object.ID
	var uids []types.UID
	for _, item := range outgoing {
		if item.PruneDeletes() {
			deleted, uids = append(deleted, item.ID), append(uids, item.UID)
		}
	}
	if policy.MaxPrunePercent == nil || len(deleted) == 0 {
		return 0, nil
	}
	base := max(before, len(deleted))
	digest := inventory.NeededApproval(uids, base, *policy.MaxPrunePercent, policy.PruneApproval)
	if digest == "" {
		return base, nil
	}
	return base, &BlockedPrune{Objects: deleted, Base: base, Digest: digest}
}

// unsettledNamespaces returns those in which an object is not applied, and then "" too. Such an object may
// be the successor of one that would be pruned beside it, or at cluster scope.
func unsettledNamespaces(objects []*apply.Object) sets.Set[string] {
	unsettled := sets.Set[string]{}
	for _, o := range objects {
		if !o.Settled() && (!o.Copy || o.Err == nil) {
			unsettled.Insert(o.ID.Namespace, "")
		}
	}
	return unsettled
}

// splitOutgoing decides, once the objects have their outcomes, what is pruned now and what stays for later.
func (p *Plan) splitOutgoing() (due, postponed []inventory.Item) {
	policy, unsettled := &p.desired.input.Policy, unsettledNamespaces(p.desired.Objects)
	postponeAll := p.prune.blocked != nil || p.prune.renderIncomplete || p.applier.Gate != nil || (policy.PruneAllOrNothing && unsettled.Len() > 0)
	// What is spared may have changed while the objects were applied.
	for _, item := range withoutSpared(slices.Clone(p.prune.outgoing), policy.Spare) {
		if postponeAll || unsettled.Has(item.ID.Namespace) {
			postponed = append(postponed, item)
		} else {
			due = append(due, item)
		}
	}
	return due, postponed
}

// pruneAndList disposes of what has left the render, lists the instance's objects in the next State, and
// returns the Failure for all that has happened to them.
func (p *Plan) pruneAndList(ctx context.Context, result *Result) error {
	d, inv := p.desired, p.desired.input.Instance.Inventory
	due, postponed := p.splitOutgoing()
	result.Disposals, result.BlockedPrune = inv.Dispose(ctx, due, inventory.Prune), p.prune.blocked
	result.Settled = !p.prune.renderIncomplete && p.applier.Gate == nil && unsettledNamespaces(d.Objects).Len() == 0

	var references []Reference
	for _, o := range d.Objects {
		// Once listed, an object counts as written, and a Secret is no longer compared with the generated values.
		notYetTaken := o.Exists() && !o.Settled() && !inv.HasWritten(o.Live())
		if o.Err != nil || (o.Exists() && !notYetTaken) {
			references = append(references, Reference{
				ID: o.ID, APIVersion: o.Kind.GVK.GroupVersion().String(), Generation: o.Generation, Digest: p.applier.AppliedDigest(o), Failed: o.Err != nil,
			})
		}
	}
	for _, item := range withoutHooks(postponed, p.stored.ObjectIDs()) {
		reference := referenceTo(item.Live, false)
		// The change that drops it may yet be reverted.
		reference.Digest = p.applier.Stored.Digests[item.ID]
		references = append(references, reference)
	}
	left, causes := undisposed(result.Disposals)
	if p.prune.searchErr != nil {
		unseen, searchCauses := notFound(p.stored.Objects, p.prune.keep, p.prune.outgoing, p.prune.searchErr)
		left, causes = append(left, unseen...), append(causes, searchCauses...)
	}
	p.next.setObjects(slices.Concat(references, left, p.untried()))
	p.next.PruneBase = p.prune.base

	if err := p.withGate(summarise(d.Objects, d.Copies, causes)); err != nil {
		return err
	}
	if len(postponed) == 0 {
		p.next.PruneBase = 0
		inv.RetainWatches(p.kindsToWatch())
	}
	return nil
}

// kindsToWatch returns the kinds that may have objects once the prune is over.
func (p *Plan) kindsToWatch() sets.Set[discovery.Kind] {
	kinds := sets.Set[discovery.Kind]{}
	for _, o := range p.desired.ObjectsAndHooks() {
		kinds.Insert(o.Kind)
	}
	for _, item := range p.prune.leftHooks {
		kinds.Insert(discovery.Kind{GVK: item.ID.GroupKind().WithVersion(item.Resource.Version), Resource: item.Resource})
	}
	return kinds
}

// Prune disposes of objects that no single instance's plan covers, such as those that several have shared.
func Prune(ctx context.Context, inv *inventory.Inventory, items []inventory.Item) error {
	disposals := inv.Dispose(ctx, items, inventory.Prune)
	// Without a render, it is not known which names hold a Secret's value.
	logPruned(ctx, disposals, func(live *object.Live) string { return fmt.Sprintf("%s with UID %s", live.ID.Kind, live.UID) })
	_, causes := undisposed(disposals)
	return summarise(nil, nil, causes)
}

// untried returns the stored references to objects that no watch shows, and whose apply was put off. One
// may only have lost its label, and then its reference is all that leads to it.
func (p *Plan) untried() []Reference {
	postponed := sets.Set[object.ID]{}
	for _, o := range p.desired.Objects {
		if o.Err == nil && !o.Exists() && (o.Withheld || o.Held || o.Fight != nil) {
			postponed.Insert(o.ID)
		}
	}
	return slices.DeleteFunc(slices.Clone(p.stored.Objects), func(r Reference) bool { return !postponed.Has(r.ID) })
}

// undisposed returns the objects that must stay listed because their disposal failed, and why it did.
func undisposed(disposals []*inventory.Disposal) (left []Reference, causes errorList) {
	for _, d := range disposals {
		if d.Err != nil {
			left = append(left, referenceTo(d.Live, true))
			causes = append(causes, fmt.Errorf("%s could not be removed: %w", d.ID, d.Err))
		}
	}
	return left, causes
}

// notFound returns the listed objects that a failed search has not accounted for. They must stay listed,
// since it is no proof that they are gone.
func notFound(listed []Reference, keep sets.Set[object.ID], found []inventory.Item, searchErr error) (left []Reference, causes errorList) {
	accounted := keep.Clone()
	for _, item := range found {
		accounted.Insert(item.ID)
	}
	var names []string
	for _, reference := range listed {
		if !accounted.Has(reference.ID) {
			reference.Failed = true
			left = append(left, reference)
			names = append(names, reference.ID.String())
		}
	}
	causes = errorList{searchErr}
	if len(names) > 0 {
		causes = append(causes, errors.New("still to be removed: "+messages.List(names, ", ")))
	}
	return left, causes
}
