package rollout

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Gate carries each Template's plan to its instances. The zero value holds no plans, and so lets nobody
// move.
type Gate struct {
	mu        sync.Mutex
	templates map[types.NamespacedName]*queue
}

type queue struct {
	plan *Plan
	// wakes holds the instances that have asked and been told to wait.
	wakes map[types.UID]func()
}

func (g *Gate) queue(template *v2alpha1.Template) *queue {
	key := client.ObjectKeyFromObject(template)
	if g.templates == nil {
		g.templates = map[types.NamespacedName]*queue{}
	}
	if g.templates[key] == nil {
		g.templates[key] = &queue{wakes: map[types.UID]func(){}}
	}
	return g.templates[key]
}

// Last returns the plan that was last published for a Template, or nil.
func (g *Gate) Last(template *v2alpha1.Template) *Plan {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.queue(template).plan
}

// Publish puts a plan in force, and wakes the instances for which it has news. The plan's Status and
// revisions must be stored first.
func (g *Gate) Publish(template *v2alpha1.Template, plan *Plan) {
	g.mu.Lock()
	defer g.mu.Unlock()
	q := g.queue(template)
	q.plan = plan
	for uid, wake := range q.wakes {
		if plan.lets(uid) || !plan.waiting.Has(uid) {
			delete(q.wakes, uid)
			wake()
		}
	}
}

// Drop forgets a Template that is gone, or no longer staged.
func (g *Gate) Drop(template types.NamespacedName) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.templates, template)
}

func (p *Plan) lets(instance types.UID) bool {
	return p.Reason == v2alpha1.ReasonProgressing && p.turns[instance] != ""
}

// Turn returns the standing with which an instance moves to the current revision. If its turn has not
// come, Turn returns nil, and wake is called when it may have.
func (g *Gate) Turn(template *v2alpha1.Template, instance types.UID, wake func()) *v2alpha1.InstanceRevision {
	plan := g.ask(template, instance, wake, func(plan *Plan) bool { return plan.lets(instance) })
	if plan == nil {
		return nil
	}
	return &v2alpha1.InstanceRevision{
		Name: plan.Status.Revision, Rollout: plan.Status.Number, State: plan.turns[instance],
		Since: &metav1.Time{Time: time.Now().Truncate(time.Second)},
	}
}

// Start returns the name of the revision that a new instance starts on. If this generation has no plan
// yet, Start returns "", and wake is called when it has.
func (g *Gate) Start(template *v2alpha1.Template, instance types.UID, wake func()) string {
	switch plan := g.ask(template, instance, wake, func(*Plan) bool { return true }); {
	case plan == nil:
		return ""
	case plan.Status.CompleteRevision != "" && (plan.Reason == v2alpha1.ReasonHalted || plan.Reason == v2alpha1.ReasonPaused):
		// It joins the line at once, since a halt can lift with no edit to bring it another pass.
		if g.Turn(template, instance, wake) != nil {
			wake()
		}
		return plan.Status.CompleteRevision
	default:
		return plan.Status.Revision
	}
}

func (g *Gate) ask(template *v2alpha1.Template, instance types.UID, wake func(), enough func(*Plan) bool) *Plan {
	g.mu.Lock()
	defer g.mu.Unlock()
	q := g.queue(template)
	if q.plan != nil && q.plan.uid == template.UID && q.plan.generation == template.Generation && enough(q.plan) {
		return q.plan
	}
	q.wakes[instance] = wake
	return nil
}
