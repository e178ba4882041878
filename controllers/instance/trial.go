package instance

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// trial finds out, without writing anything, whether an instance that has failed in a rollout would fail on its
// previous revision too. It outlives a reconcile only if it has to wait for a render, a chart or a watch.
type trial struct {
	previous    *v2alpha1.Template
	chartDigest string
	namespace   *corev1.Namespace
	resolver    *v2spec.Resolver

	// failure is what this generation of the instance met on the revision of this name.
	failure    *v2spec.Failure
	generation int64
	revision   string
	// applied holds the objects that are on the new revision. That one cannot go back, as a volume cannot shrink, is
	// no failure of the previous revision.
	applied sets.Set[object.ID]

	outcome rollout.Trial
}

// gatherEvidence prepares the judgement of an instance that a rollout depends on.
func (r *Reconciler) gatherEvidence(ctx context.Context, s *scope, outcome error) {
	state := s.state
	if on := s.status.Revision; on != nil {
		on.TemplateSourceFailed = parameters.OnlyTemplateSources(outcome)
	}
	if state.rollout == nil {
		state.dropTrial()
		return
	}
	state.rollout.evidence.Inputs = r.ownInputsDigest(s)
	failure, failed := errors.AsType[*v2spec.Failure](outcome)
	// A dry run can preview neither how a hook or a step ends, nor anything else that takes time.
	if !failed || failure.Waiting() || failure.Reason == v2alpha1.ReasonHookFailed || failure.Reason == v2alpha1.ReasonStepFailed ||
		state.rollout.previous == nil {
		state.dropTrial()
		return
	}
	if t := state.trial; t == nil || t.generation != s.instance.Generation || t.revision != s.status.Revision.Name || t.failure.Reason != failure.Reason {
		r.startTrial(s, failure)
		// The wait is noted in the outcome, and its end enqueues the instance.
		_ = r.runTrial(ctx, s)
	}
	state.rollout.evidence.Trial = state.trial.outcome
	if state.trial.outcome != rollout.TrialRunning {
		state.dropTrial()
	}
}

// ownInputsDigest covers what the instance gives to its Template, and leaves out the Template's defaults.
func (r *Reconciler) ownInputsDigest(s *scope) string {
	if s.parameters == nil {
		return ""
	}
	spec, read := &s.instance.Spec, []string{}
	aliases := parameters.AliasesOf(s.template)
	for _, parameter := range spec.Parameters {
		if parameter.ValueFrom != nil {
			read = append(read, parameters.Text(s.parameters.Values[aliases.Current(parameter.Name)]))
		}
	}
	digest := r.Engine.Key.Digest(object.Encode([]any{
		spec.Parameters, read, spec.ServiceAccountRef, typedkind.Subject(s.instance).Labels, s.instance.Annotations[v2alpha1.RegenerateAnnotation],
	}))[:16]
	if metadata := v2spec.NamespaceInputs(s.namespaceReads(s.parameters), s.namespace); metadata != nil {
		digest += rollout.InputsSeparator + r.Engine.Key.Digest(object.Encode(metadata))[:16]
	}
	return digest
}

func (r *Reconciler) startTrial(s *scope, failure *v2spec.Failure) {
	state := s.state
	state.dropTrial()
	key := state.key
	key.Name += "/trial"
	state.trial = &trial{
		previous:    state.rollout.previous.Overlay(state.rollout.latest),
		chartDigest: state.rollout.previous.ChartDigest,
		namespace:   s.namespace,
		resolver:    r.Inputs.NewResolver(key, state.enqueueForInput, state.enqueueBulkForInput),
		failure:     failure, generation: s.instance.Generation, revision: s.status.Revision.Name,
		applied: sets.Set[object.ID]{}, outcome: rollout.TrialRunning,
	}
	for _, o := range s.objects() {
		if s.result.Applied && o.Settled() {
			state.trial.applied.Insert(o.ID)
		}
	}
	if s.desired != nil {
		// The trial's render may need the memory that this one has reserved.
		s.desired.Close()
	}
}

// resumeTrial goes on with a trial that had to wait, and returns an *await.Error if it must wait again. It comes
// ahead of the instance's own render, which would take the trial's place in the queue.
func (r *Reconciler) resumeTrial(ctx context.Context, s *scope) error {
	switch t := s.state.trial; {
	case t == nil || t.outcome != rollout.TrialRunning:
		return nil
	case s.cause == triggerInstance || s.cause == triggerTemplate || s.cause == triggerNamespace:
		s.state.dropTrial()
		return nil
	}
	return r.runTrial(ctx, s)
}

// runTrial settles the trial's outcome, or returns an *await.Error.
func (r *Reconciler) runTrial(ctx context.Context, s *scope) error {
	t := s.state.trial
	err := v2spec.Explain(r.tryPrevious(ctx, s, t))
	s.state.engine.Load(s.stored)
	if await.Pending(err) {
		return err
	}
	switch failure, failed := errors.AsType[*v2spec.Failure](err); {
	case err == nil:
		t.outcome = rollout.PreviousWorks
	case !failed || failure.Waiting():
		t.outcome = rollout.NotTried
	case lacksChart(failure.Reason):
		// A held instance stays Ready without its chart, and an outage would otherwise excuse a whole fleet.
		t.outcome = rollout.NotTried
	case parameters.OnlyTemplateSources(failure):
		// The source of the previous revision may be gone just because the new one has replaced it.
		t.outcome = rollout.NotTried
	case isOutage(failure) && failure.Error() != t.failure.Error():
		t.outcome = rollout.NotTried
	default:
		t.outcome = rollout.PreviousFails
	}
	return nil
}

// isOutage reports whether a render failed for want of a chart or a worker, which says nothing of the instance.
func isOutage(failure *v2spec.Failure) bool {
	return failure.Condition == v2alpha1.ConditionRendered && (failure.Retry || failure.Reason != v2alpha1.ReasonTemplateExecutionFailed)
}

// tryPrevious renders the previous revision, and dry-runs it if the new one got as far as applying.
func (r *Reconciler) tryPrevious(ctx context.Context, s *scope, t *trial) error {
	t.resolver.Begin()
	request, err := t.resolver.Resolve(ctx, t.previous, s.instance, t.namespace)
	if err != nil {
		return err
	}
	request.ChartDigest = t.chartDigest
	input := request.Input()
	input.Instance, input.Enqueue = s.state.engine.Scratch(s.stored), s.state.enqueueForInput
	desired, err := r.Engine.Build(ctx, input)
	if err != nil {
		return err
	}
	defer desired.Close()
	if t.failure.Condition != v2alpha1.ConditionApplied {
		return nil
	}
	plan, err := r.Engine.Plan(ctx, desired, s.stored)
	if err != nil {
		return err
	}
	err = r.Engine.DryRun(ctx, plan).Err
	if slices.ContainsFunc(desired.Objects, func(o *apply.Object) bool { return o.Err != nil && !t.applied.Has(o.ID) }) {
		return err
	}
	return nil
}

func (st *instanceState) dropTrial() {
	if st.trial != nil {
		st.trial.resolver.Close()
		st.trial = nil
	}
}
