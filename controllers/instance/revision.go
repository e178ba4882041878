package instance

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// chooseRevision settles which revision of its Template the instance renders, and puts that in
// p.template.
func (r *Reconciler) chooseRevision(ctx context.Context, p *pass) error {
	latest := p.template
	current := r.Revisions.Current(latest)
	on, known := rollout.On(p.instance, current)
	switch {
	case !rollout.Staged(latest):
		on = current.Name
	case !known:
		if on = r.Gate.Start(latest, p.instance.UID, p.wake); on == "" {
			return await.For(await.Watch, "a watch")
		} else if r.Revisions.Get(latest, on) == nil {
			on = current.Name
		}
	case on != current.Name:
		if turn := r.Gate.Turn(latest, p.instance.UID, p.rally); turn != nil {
			// Stored first, so that no crash can hide a move from the budget.
			if err := r.writeAhead(ctx, p, func(status *v2alpha1.TemplateInstanceStatus) { status.Revision = turn.DeepCopy() }); err != nil {
				return err
			}
			on, p.status.Revision = current.Name, turn
		}
	}
	if on != "" && (p.status.Revision == nil || p.status.Revision.Name != on) {
		p.status.Revision = &v2alpha1.InstanceRevision{Name: on}
	}
	if latest.Spec.Rollout == nil {
		return nil
	}
	return p.useRevision(r.Revisions.Get(latest, on), on != current.Name)
}

func (p *pass) useRevision(revision *rollout.Revision, held bool) error {
	if revision == nil {
		p.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, v2alpha1.ReasonRolloutPending,
			"waiting for its turn in the Template's rollout; its generation is from before spec.rollout was set "+
				"and was not kept, so nothing is applied or repaired until then")
		return errIdle
	}
	latest := p.template
	p.template, p.lagging = revision.Over(latest), held
	if rendered := p.instance.Status.ResolvedTemplateRef; !held {
		p.template.Generation = latest.Generation
	} else if rendered != nil && rendered.Name == latest.Name && rendered.Namespace == latest.Namespace {
		// One revision may be that of several generations.
		p.template.Generation = rendered.Generation
	}
	// Once its rollout is over, an instance's troubles are its own.
	over := latest.Status.Rollout != nil && latest.Status.Rollout.CompleteNumber >= p.status.Revision.Rollout
	if !over {
		p.rollout = latest.Spec.Rollout
	}
	return nil
}

// judgeRevision follows Ready and Healthy, and goes into the same status write.
func (p *pass) judgeRevision() {
	if p.rollout == nil || p.status.Revision == nil {
		return
	}
	if next := rollout.Judge(p.rollout, p.status, time.Now()); next > 0 {
		p.comeBackIn(next)
	}
}
