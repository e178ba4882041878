package instance

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// waitForFields is how long a status waits for its declared fields, so that one write carries both.
const waitForFields = 2 * time.Second

// refreshStatus takes the place of a full reconcile when the engine has nothing to do. It writes a status
// that was waiting for its fields, or brings the status up to date with the view.
func (r *Reconciler) refreshStatus(ctx context.Context, instance *v2alpha1.TemplateInstance, state *instanceState) error {
	s, wasUnwritten := state.unwritten, state.unwritten != nil
	if !wasUnwritten {
		s = newScope(instance, state, triggerStatus)
		s.template = state.view.template
		s.stored.NoteFinished(state.view.objects)
		log.FromContext(ctx).V(1).Info("Refreshing the status", "trigger", s.cause.String())
	}
	s.retryAfter = 0
	err := r.publishStatus(ctx, s)
	state.version = s.instance.ResourceVersion
	state.retryIn(s.retryAfter)
	if wasUnwritten && state.unwritten == nil {
		// Whatever has happened in the meantime is still to be looked at.
		state.queue.Add(ctrl.Request{NamespacedName: state.key})
	}
	return err
}

// publishStatus adds the engine's state, health, outputs and declared fields to a status, and writes it.
// Every status but that of writeAhead ends here.
func (r *Reconciler) publishStatus(ctx context.Context, s *scope) error {
	state := s.state
	v2spec.SetState(s.status, s.stored)
	r.describeLoop(s)
	r.relayChildren(s)
	complete := r.describeObjects(ctx, s)
	if complete {
		state.writeBy, state.evaluated = time.Time{}, true
	} else if state.writeBy.IsZero() {
		state.writeBy = time.Now().Add(waitForFields)
	}
	if time.Now().Before(state.writeBy) {
		state.unwritten = s
		return nil
	}
	state.unwritten = nil
	s.conditions.KeepUnchanged(s.instance.Status.Conditions)
	s.updateRevisionState()
	// After a restart a whole fleet's fields wait for the workers, which alone is no reason to write.
	if !complete && (state.evaluated || !equality.Semantic.DeepEqual(&s.instance.Status, s.status)) {
		s.conditions.Set(v2alpha1.ConditionStatusFieldsResolved, metav1.ConditionUnknown, v2alpha1.ReasonWaiting,
			"the fields are being evaluated, and keep their last values meanwhile")
	}
	return r.writeStatus(ctx, s, s.status)
}

// describeObjects reports whether it is done. If not, a status refresh is enqueued when the fields are.
func (r *Reconciler) describeObjects(ctx context.Context, s *scope) bool {
	state := s.state
	if s.instance.DeletionTimestamp != nil {
		s.conditions.Set(v2alpha1.ConditionHealthy, metav1.ConditionFalse, v2alpha1.ReasonProgressing, "the instance is being deleted")
		state.view = nil
		r.stopOutputs(s)
		return true
	}
	objects, template := r.withoutOwners(ctx, s.instance, state.view.withoutHooks()), state.view.template
	s.describeHealth(objects, r.Inputs.Published.Has)
	if template == nil {
		r.stopOutputs(s)
		return true
	}
	data := outputs.Scope{Instance: s.instance, Status: s.status, Objects: objects, Plural: r.plural}
	data.Namespace = func() *reads.Namespace { return r.namespaceForStatus(ctx, state) }
	if state.parameters != nil {
		data.Parameters = *state.parameters
	} else if publishes(&template.Spec) {
		data.Parameters = outputs.Recorded(template, s.instance, s.status)
	}
	if problems := outputs.Publish(&template.Spec, data); len(template.Spec.Outputs) == 0 {
		s.conditions.Remove(v2alpha1.ConditionOutputsResolved)
	} else {
		s.setFromProblems(v2alpha1.ConditionOutputsResolved, v2alpha1.ReasonOutputResolutionFailed, "every output has its values", problems)
	}
	complete := r.describeFields(ctx, s, data)
	if complete && s.isFrozen() {
		state.parameters = nil
	}
	return complete
}

func (s *scope) describeHealth(objects []*object.Live, isPublished health.IsPublished) {
	v := s.state.view
	if v.readErr != nil {
		s.conditions.Set(v2alpha1.ConditionHealthy, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, mask.Apply(v.readErr.Error(), v.secrets))
		return
	}
	var rules *health.Rules
	if v.template != nil {
		rules = health.Compile(v.template.Spec.Health)
	}
	summary := s.state.health.Assess(health.Objects{
		Live: objects, Absent: v.absent, Unnamed: v.unnamed, OmitMessages: v.unmaskable, Rules: rules, IsPublished: isPublished,
		Behind: v.behind || !meta.IsStatusConditionTrue(s.status.Conditions, v2alpha1.ConditionReady),
	})
	if summary.Status != metav1.ConditionTrue {
		summary.Message = mask.Apply(summary.Message, v.secrets)
	}
	s.conditions.Set(v2alpha1.ConditionHealthy, summary.Status, summary.Reason, summary.Message)
	if !summary.RecheckAt.IsZero() {
		s.retryIn(time.Until(summary.RecheckAt))
	}
}

// stopOutputs leaves outputs and fields at their last values, and says that they are no longer followed.
func (r *Reconciler) stopOutputs(s *scope) {
	r.stopFields(s.state)
	for _, name := range []string{v2alpha1.ConditionOutputsResolved, v2alpha1.ConditionStatusFieldsResolved} {
		if s.conditions.Get(name) != nil {
			s.conditions.Set(name, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, "these are the last values; the Ready condition says why")
		}
	}
}

// setFromProblems sets a condition to True with a message, or to False with a reason if there are problems.
func (s *scope) setFromProblems(condition, failureReason, successMessage string, problems []string) {
	if len(problems) == 0 {
		s.setTrue(condition, v2alpha1.ReasonSuccess, successMessage)
		return
	}
	s.conditions.Set(condition, metav1.ConditionFalse, failureReason, mask.Apply(messages.List(problems, "; "), s.state.view.secrets))
}

func (r *Reconciler) plural(kind schema.GroupKind) string {
	served, _ := r.Engine.Kinds.Nearest(kind.WithVersion("")) // A kind that is gone has no objects to name.
	return served.Resource.Resource
}
