package rollout

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Gate passes each Template's plan from the Template's controller to its instances. The zero value has no plans,
// and so lets no instance move.
type Gate struct {
	mu        sync.Mutex
	templates map[types.NamespacedName]*gateState
}

// gateState is what the Gate knows of one Template.
type gateState struct {
	plan *Plan
	// variant is the Template's as the plan saw it. Like the generation, it tells which revision the plan is for.
	variant string
	// waiting holds the function that enqueues each instance that was told to wait.
	waiting map[types.UID]func()
}

func (g *Gate) stateFor(template *v2alpha1.Template) *gateState {
	key := client.ObjectKeyFromObject(template)
	if g.templates == nil {
		g.templates = map[types.NamespacedName]*gateState{}
	}
	if g.templates[key] == nil {
		g.templates[key] = &gateState{waiting: map[types.UID]func(){}}
	}
	return g.templates[key]
}

// Last returns the plan that was last published for a Template, or nil.
func (g *Gate) Last(template *v2alpha1.Template) *Plan {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stateFor(template).plan
}

// Publish puts a plan into effect, and enqueues the waiting instances that it no longer holds back. The plan's
// Status and revisions must be stored first.
func (g *Gate) Publish(template *v2alpha1.Template, plan *Plan) {
	g.mu.Lock()
	defer g.mu.Unlock()
	state := g.stateFor(template)
	state.plan, state.variant = plan, variantOf(template)
	for uid, enqueue := range state.waiting {
		if plan.allows(uid) || !plan.waiting.Has(uid) {
			delete(state.waiting, uid)
			enqueue()
		}
	}
}

// Drop forgets a Template that is gone or has no staged rollout, and enqueues the instances that wait. They may have
// seen a later generation than the caller has, and no later Publish would know of them.
func (g *Gate) Drop(template types.NamespacedName) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if state := g.templates[template]; state != nil {
		for _, enqueue := range state.waiting {
			enqueue()
		}
	}
	delete(g.templates, template)
}

// Turn returns the status.revision with which an instance moves to the current revision. If its turn has not
// come, Turn returns nil, and enqueue is called when it may have.
func (g *Gate) Turn(template *v2alpha1.Template, instance types.UID, enqueue func()) *v2alpha1.InstanceRevision {
	plan := g.planOrWait(template, instance, enqueue, func(plan *Plan) bool { return plan.allows(instance) })
	if plan == nil {
		return nil
	}
	return plan.Turn(instance)
}

// Start returns the name of the revision that a new instance starts on. If this generation has no plan
// yet, Start returns "", and enqueue is called when it has.
func (g *Gate) Start(template *v2alpha1.Template, instance types.UID, enqueue func()) string {
	switch plan := g.planOrWait(template, instance, enqueue, func(*Plan) bool { return true }); {
	case plan == nil:
		return ""
	case plan.HoldsNewInstances():
		// The instance asks for its turn at once, because a halt can end without any edit that would enqueue it.
		if g.Turn(template, instance, enqueue) != nil {
			enqueue()
		}
		return plan.Status.CompleteRevision
	default:
		return plan.Status.Revision
	}
}

// planOrWait returns the plan for this generation and chart if there is one and it suffices. Otherwise the instance waits.
func (g *Gate) planOrWait(template *v2alpha1.Template, instance types.UID, enqueue func(), suffices func(*Plan) bool) *Plan {
	g.mu.Lock()
	defer g.mu.Unlock()
	state := g.stateFor(template)
	plan := state.plan
	if plan != nil && plan.uid == template.UID && plan.generation == template.Generation && state.variant == variantOf(template) && suffices(plan) {
		return plan
	}
	state.waiting[instance] = enqueue
	return nil
}
