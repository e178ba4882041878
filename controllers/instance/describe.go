package instance

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// holdFor is how long a status waits for its declared fields, so that one write carries both.
const holdFor = 2 * time.Second

// refresh stands in for a pass when the steps have nothing to do. It writes a status that was held
// back, or brings the status up to date with the view.
func (r *Reconciler) refresh(ctx context.Context, instance *v2alpha1.TemplateInstance, m *memory) ctrl.Result {
	p, held := m.held, m.held != nil
	if !held {
		if !m.outdated {
			return m.result()
		}
		p = newPass(instance, m)
		p.template = m.view.template
		p.recordJobs(m.view.objects)
	}
	p.again = 0
	if err := r.publish(ctx, p); err != nil {
		p.retryAfter(ctx, err)
	}
	m.version = p.instance.ResourceVersion
	if due := time.Now().Add(p.again); p.again > 0 && (m.retryAt.IsZero() || due.Before(m.retryAt)) {
		m.retryAt = due
	}
	if held && m.held == nil {
		// Whatever happened in the meantime gets its turn.
		m.stir()
	}
	return m.result()
}

// publish adds health, outputs and declared fields to a concluded status, and writes it. Every status
// but that of writeAhead ends here.
func (r *Reconciler) publish(ctx context.Context, p *pass) error {
	p.outdated = false
	complete := r.describe(ctx, p)
	if complete {
		p.holdUntil, p.described = time.Time{}, true
	} else if p.holdUntil.IsZero() {
		p.holdUntil = time.Now().Add(holdFor)
	}
	if p.held = nil; time.Now().Before(p.holdUntil) {
		p.held = p
		return nil
	}
	p.conditions.KeepUnchanged(p.instance.Status.Conditions)
	p.judgeRevision()
	// After a restart a whole fleet's fields wait for the workers, which alone is no reason to write.
	if !complete && (p.described || !equality.Semantic.DeepEqual(&p.instance.Status, p.status)) {
		p.conditions.Set(v2alpha1.ConditionStatusFieldsResolved, metav1.ConditionUnknown, v2alpha1.ReasonWaiting,
			"the fields are being evaluated, and keep their last values meanwhile")
	}
	return r.writeStatus(ctx, p, p.status)
}

// describe reports whether it is done. If not, the instance is stirred when there is more to tell.
func (r *Reconciler) describe(ctx context.Context, p *pass) bool {
	if p.instance.DeletionTimestamp != nil {
		p.conditions.Set(v2alpha1.ConditionHealthy, metav1.ConditionFalse, v2alpha1.ReasonProgressing, "the instance is being deleted")
		p.view = nil
		r.stopDescribing(p)
		return true
	}
	objects := p.view.counted()
	p.describeHealth(objects)
	if p.view.template == nil {
		r.stopDescribing(p)
		return true
	}
	spec := &p.view.template.Spec
	scope := outputs.Scope{Instance: p.instance, Status: p.status, Objects: objects, Plural: r.plural}
	if p.values != nil {
		scope.Parameters = *p.values
	} else if publishes(spec) {
		scope.Parameters = outputs.Recorded(p.view.template, p.instance, p.status)
	}
	if problems := outputs.Publish(spec, scope); len(spec.Outputs) == 0 {
		p.conditions.Remove(v2alpha1.ConditionOutputsResolved)
	} else {
		p.sumUp(v2alpha1.ConditionOutputsResolved, v2alpha1.ReasonOutputResolutionFailed, "every output has its values", problems)
	}
	complete := r.describeFields(ctx, p, scope)
	if complete && p.isFrozen() {
		p.values = nil
	}
	return complete
}

func publishes(spec *v2alpha1.TemplateSpec) bool { return len(spec.Outputs) > 0 || spec.Status != nil }

func (p *pass) describeHealth(objects []*object.Live) {
	v := p.view
	if v.unread != nil {
		p.conditions.Set(v2alpha1.ConditionHealthy, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, mask.Apply(v.unread.Error(), v.secrets))
		return
	}
	summary := p.verdicts.Assess(health.Objects{
		Live: objects, Absent: v.absent, Unnamed: v.unnamed, Terse: v.unmaskable,
		Behind: v.behind || !meta.IsStatusConditionTrue(p.status.Conditions, v2alpha1.ConditionReady),
	})
	if summary.Status != metav1.ConditionTrue {
		summary.Message = mask.Apply(summary.Message, v.secrets)
	}
	p.conditions.Set(v2alpha1.ConditionHealthy, summary.Status, summary.Reason, summary.Message)
	if !summary.RecheckAt.IsZero() {
		p.comeBackIn(time.Until(summary.RecheckAt))
	}
}

// stopDescribing leaves outputs and fields at their last values, and says that they are no longer followed.
func (r *Reconciler) stopDescribing(p *pass) {
	r.stopFields(p.memory)
	for _, name := range []string{v2alpha1.ConditionOutputsResolved, v2alpha1.ConditionStatusFieldsResolved} {
		if p.conditions.Get(name) != nil {
			p.conditions.Set(name, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, "these are the last values; the Ready condition says why")
		}
	}
}

func (p *pass) sumUp(condition, failure, success string, problems []string) {
	if len(problems) == 0 {
		p.succeed(condition, v2alpha1.ReasonSuccess, success)
		return
	}
	p.conditions.Set(condition, metav1.ConditionFalse, failure, mask.Apply(messages.List(problems, "; "), p.view.secrets))
}

func (r *Reconciler) plural(kind schema.GroupKind) string {
	served, _ := r.Kinds.Nearest(kind.WithVersion("")) // A kind that is gone has no objects to name.
	return served.Resource.Resource
}
