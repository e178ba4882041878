package engine

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
)

// Plan is what it takes to make the cluster match a Desired. It serves one Apply or one DryRun.
type Plan struct {
	desired *Desired
	// stored is the State that the plan was made from, and next the one that it leads to.
	stored, next State
	applier      *apply.Applier

	// hooks holds those of the current run. newHookRun says that the chart or its values have changed.
	hooks      hooks.Run
	newHookRun bool

	// unreserved holds the cluster-scoped objects that an install must reserve before it writes anything.
	unreserved []*apply.Object

	prune prunePlan
}

// Plan decides which objects to create, change, repair and prune, and which hooks to run. It writes
// nothing. It starts the watches that it needs, and waits for them. It fails only for a chart that
// must not be installed.
func (e *Engine) Plan(ctx context.Context, desired *Desired, state State) (*Plan, error) {
	p := &Plan{desired: desired, stored: state, next: state.clone()}
	if err := e.planHooks(p); err != nil {
		return nil, err
	}
	if err := e.trackKinds(ctx, p); err != nil {
		return nil, err
	}
	p.applier = e.newApplier(ctx, desired.input, state)
	if err := e.noteEarlierHooks(p); err != nil {
		return nil, err
	}
	if err := e.checkClusterScope(ctx, p); err != nil {
		return nil, masked(err, desired.Secrets)
	}
	p.applier.Plan(desired.Objects)
	if err := e.planPrune(ctx, p); err != nil {
		return nil, err
	}
	return p, nil
}

func (e *Engine) newApplier(ctx context.Context, input Input, state State) *apply.Applier {
	return &apply.Applier{
		Client:      e.Clients.As(input.Policy.ApplyAs),
		Inventory:   input.Instance.Inventory,
		Cache:       &input.Instance.applied,
		Stored:      state.forApplier(),
		Key:         e.Key,
		Ignore:      input.Policy.Ignore,
		Adopt:       input.Policy.Adopt,
		LeaveAlone:  input.Policy.LeaveAlone,
		Judge:       input.Policy.Judge,
		Terminating: func(namespace string) bool { return e.Terminating(ctx, namespace) },
	}
}

// trackKinds watches the kind of everything that may be applied, and adds it to the next State. It fails
// each object of a kind that the operator could not find and remove again.
func (e *Engine) trackKinds(ctx context.Context, p *Plan) error {
	type scope struct {
		kind      discovery.Kind
		namespace string
	}
	instance, checked := p.desired.input.Instance, sets.New(p.stored.CheckedKinds...)
	tracked := sets.New(p.stored.Kinds...)
	results := map[scope]error{}
	var pending error
	for _, o := range slices.Concat(p.desired.Objects, p.dueHooks()) {
		if !o.Served() {
			continue
		}
		at := scope{o.Kind, o.ID.Namespace}
		err, known := results[at]
		if !known {
			name := discovery.FormatGVK(o.Kind.GVK)
			if !checked.Has(name) {
				err = e.Rights.CanManage(ctx, o.Kind.Resource.GroupResource(), o.ID.Namespace)
			}
			if err == nil {
				tracked.Insert(name)
				err = instance.Inventory.Watch(o.Kind)
			}
			results[at] = err
		}
		// The other watches are started all the same, so that one wait covers them all.
		if await.Pending(err) {
			pending = err
		}
		o.Err = cmp.Or(o.Err, err)
	}
	p.next.Kinds = sets.List(tracked)
	instance.Load(p.next)
	// The kinds that have left the render are needed too, for pruning.
	if _, err := instance.Inventory.Candidates(); await.Pending(err) {
		return err
	}
	return pending
}
