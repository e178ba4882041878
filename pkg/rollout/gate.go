package rollout

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Gate passes each Template's plans from the Template's controller to its instances. The zero value has no plans,
// and so lets no instance move.
type Gate struct {
	mu        sync.Mutex
	templates map[types.NamespacedName]*gateState
}

// gateState is what the Gate knows of one Template.
type gateState struct {
	plans Plans
	// variant is the Template's as the plans saw it. Like the generation, it tells which revision they are for.
	variant string
	waiting map[types.UID]waiter
}

// waiter is an instance that was told to wait.
type waiter struct {
	// earlier names the plan that it waits for, and suffices says what that must offer.
	earlier  string
	suffices func(*Plan) bool
	enqueue  func()
}

func (g *Gate) stateFor(template *v2alpha1.Template) *gateState {
	key := client.ObjectKeyFromObject(template)
	if g.templates == nil {
		g.templates = map[types.NamespacedName]*gateState{}
	}
	if g.templates[key] == nil {
		g.templates[key] = &gateState{waiting: map[types.UID]waiter{}}
	}
	return g.templates[key]
}

// Last returns the plans that were last published for a Template.
func (g *Gate) Last(template *v2alpha1.Template) Plans {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stateFor(template).plans
}

// Publish puts plans into effect, and enqueues the waiting instances that they no longer hold back. Their
// Status and revisions must be stored first.
func (g *Gate) Publish(template *v2alpha1.Template, plans Plans) {
	g.mu.Lock()
	defer g.mu.Unlock()
	state := g.stateFor(template)
	state.plans, state.variant = plans, variantOf(template)
	for uid, waiter := range state.waiting {
		if plan := plans[waiter.earlier]; plan == nil || waiter.suffices(plan) || !plan.waiting.Has(uid) {
			delete(state.waiting, uid)
			waiter.enqueue()
		}
	}
}

// Drop forgets a Template that is gone or has no staged rollout, and enqueues the instances that wait. They may have
// seen a later generation than the caller has, and no later Publish would know of them.
func (g *Gate) Drop(template types.NamespacedName) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if state := g.templates[template]; state != nil {
		for _, waiter := range state.waiting {
			waiter.enqueue()
		}
	}
	delete(g.templates, template)
}

// Turn returns the status.revision with which an instance moves to its target. If its turn has not
// come, Turn returns nil, and enqueue is called when it may have.
func (g *Gate) Turn(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, enqueue func()) *v2alpha1.InstanceRevision {
	plan := g.planOrWait(template, instance, enqueue, func(plan *Plan) bool { return plan.allows(instance.UID) })
	if plan == nil {
		return nil
	}
	return plan.Turn(instance.UID)
}

// Start returns the name of the revision that a new instance starts on. If this generation has no plan
// yet, Start returns "", and enqueue is called when it has.
func (g *Gate) Start(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, enqueue func()) string {
	switch plan := g.plan(template, instance, enqueue); {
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

func (g *Gate) plan(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, enqueue func()) *Plan {
	return g.planOrWait(template, instance, enqueue, func(*Plan) bool { return true })
}

// planOrWait returns the instance's plan for this generation and chart if there is one and it suffices. Otherwise the instance waits.
func (g *Gate) planOrWait(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, enqueue func(), suffices func(*Plan) bool) *Plan {
	g.mu.Lock()
	defer g.mu.Unlock()
	state, earlier := g.stateFor(template), EarlierVersion(template, instance.Spec.TemplateRef)
	plan := state.plans[earlier]
	if plan != nil && plan.uid == template.UID && plan.generation == template.Generation && state.variant == variantOf(template) && suffices(plan) {
		return plan
	}
	state.waiting[instance.UID] = waiter{earlier: earlier, suffices: suffices, enqueue: enqueue}
	return nil
}
