package instance

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// chooseTemplate puts in s.template the revision of its Template that the instance is to apply. It returns
// errIdle if the instance is to apply nothing.
func (r *Reconciler) chooseTemplate(ctx context.Context, s *scope) error {
	if err := r.findTemplate(ctx, s); err != nil {
		return err
	}
	if err := r.checkNamespace(ctx, s); err != nil {
		return err
	}
	latest := s.template
	target, err := r.followPin(s)
	if err != nil {
		return err
	}
	if err := r.checkIdle(s); err != nil {
		return err
	}
	return r.chooseRevision(ctx, s, latest, target)
}

func (r *Reconciler) findTemplate(ctx context.Context, s *scope) error {
	key := s.instance.TemplateKey()
	template := r.templates.Get(key)
	if template == nil {
		// An instance that is applied together with its Template may reach the cache first, so the server is
		// asked once before status calls the Template missing.
		last := s.conditions.Get(v2alpha1.ConditionTemplateResolved)
		if (last == nil || last.Reason != v2alpha1.ReasonTemplateNotFound) && r.APIReader.Get(ctx, key, &v2alpha1.Template{}) == nil {
			return await.For(await.Cache, "the cache to show Template %s", key)
		}
		return &v2spec.Failure{Condition: v2alpha1.ConditionTemplateResolved, Reason: v2alpha1.ReasonTemplateNotFound,
			Err: fmt.Errorf("Template %s does not exist; create it, or correct spec.templateRef", key)} //nolint:staticcheck // It starts with a kind.
	}
	s.template, s.modeKnown = template, true
	s.state.engine.Inventory.SetStrict(template.Spec.SyncMode() == v2alpha1.SyncModeStrict && r.Webhooks.Enabled())
	s.setTrue(v2alpha1.ConditionTemplateResolved, v2alpha1.ReasonSuccess, fmt.Sprintf("Template %s exists", key))
	return nil
}

func (r *Reconciler) checkNamespace(ctx context.Context, s *scope) error {
	namespace := &corev1.Namespace{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: s.instance.Namespace}, namespace, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		// The instance proves that its namespace exists.
		return await.For(await.Cache, "the cache to show namespace %s", s.instance.Namespace)
	}
	if err == nil {
		err = v2spec.CheckNamespace(s.template, namespace)
	}
	if err == nil {
		err = r.Sets.CheckInstantiable(ctx, s.template, s.instance)
	}
	if err == nil {
		s.namespace, s.typed = namespace, typedkind.MarkOf(s.instance)
		s.setTrue(v2alpha1.ConditionTargetNamespaceAllowed, v2alpha1.ReasonSuccess, "the Template serves this namespace")
	}
	return err
}

// chooseRevision keeps the instance on its revision until its turn in a staged rollout has come.
func (r *Reconciler) chooseRevision(ctx context.Context, s *scope, latest *v2alpha1.Template, target *rollout.Revision) error {
	chooser := rollout.Chooser{Revisions: r.Revisions, Gate: r.Gate, Enqueue: s.state.enqueueForInput, EnqueueBulk: s.state.enqueueBulkForInput}
	choice, err := chooser.Choose(latest, s.instance, target)
	if err != nil {
		return err
	}
	rollouts := cmp.Or(rollout.Unfinished(latest, s.instance.Spec.TemplateRef), rollout.StatusOf(latest, s.earlierVersion))
	if choice.Turn != nil {
		hasRules := len(latest.Spec.Health) > 0 || (rollouts != nil && rollouts.HealthRulesChanged)
		rollout.BeginTurn(choice.Turn, s.instance, choice.From, rollouts, hasRules && !s.state.health.FailsWithoutRules())
	}
	s.status.Revision = choice.Status(s.instance)
	if choice.Turn != nil {
		// The turn is stored first, so that no crash can hide it from the rollout's budget.
		if err := r.writeAhead(ctx, s, func(ahead *v2alpha1.TemplateInstanceStatus) { ahead.Revision = s.status.Revision.DeepCopy() }); err != nil {
			return err
		}
	}
	switch {
	case latest.Spec.Rollout == nil && s.earlierVersion == "":
		return nil
	case choice.Revision == nil && choice.New && choice.Name == "":
		s.setNotSynced(v2alpha1.ReasonRolloutPending, fmt.Sprintf("the rollout of version %q is halted or paused, so nothing is applied until it goes on; "+
			"to start now, pin another version", target.Spec.Version))
		return errIdle
	case choice.Revision == nil:
		s.setNotSynced(v2alpha1.ReasonRolloutPending,
			"waiting for its turn in the Template's rollout; its generation is from before spec.rollout was set "+
				"and was not kept, so nothing is applied or repaired until then")
		return errIdle
	}
	s.held, s.awaitedVersion = choice.Held, choice.Awaited
	s.useRevision(latest, choice.Revision)
	s.state.rollout = r.standingOf(latest, rollouts, s.status.Revision)
	return nil
}

// useRevision puts in s.template the Template as of one of its revisions.
func (s *scope) useRevision(latest *v2alpha1.Template, revision *rollout.Revision) {
	s.template = revision.Overlay(latest)
	if rollout.Staged(latest) || s.earlierVersion != "" {
		s.chartDigest = revision.ChartDigest
	}
	rendered, on := s.instance.Status.ResolvedTemplateRef, s.status.Revision
	hasApplied := on != nil && on.Name == revision.Name && on.Template == ""
	if !s.held && s.earlierVersion == "" {
		s.template.Generation = latest.Generation
	} else if hasApplied && rendered != nil && rendered.Name == latest.Name && rendered.Namespace == latest.Namespace {
		// One revision may be that of several generations.
		s.template.Generation = rendered.Generation
	}
}

// standing is what it takes to judge an instance that a staged rollout depends on.
type standing struct {
	latest *v2alpha1.Template
	// previous is the revision that the instance is compared with, if there is one.
	previous *rollout.Revision
	evidence rollout.Evidence
}

// standingOf returns nil unless an unfinished rollout has moved the instance.
func (r *Reconciler) standingOf(latest *v2alpha1.Template, rollouts *v2alpha1.RolloutStatus, on *v2alpha1.InstanceRevision) *standing {
	if latest.Spec.Rollout == nil || on.Since == nil || (rollouts != nil && rollouts.CompleteNumber >= on.Rollout) {
		return nil
	}
	moved := &standing{latest: latest}
	if name := rollout.Previous(on, rollouts); name != "" {
		moved.previous = r.Revisions.Get(latest, name)
	}
	return moved
}

// updateRevisionState follows Ready and Healthy, and goes into the same status write.
func (s *scope) updateRevisionState() {
	moved := s.state.rollout
	if moved == nil || s.status.Revision == nil {
		return
	}
	if next := rollout.Judge(moved.latest.Spec.Rollout, s.status, moved.evidence, time.Now()); next > 0 {
		s.retryIn(next)
	}
}
