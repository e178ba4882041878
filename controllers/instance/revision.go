package instance

import (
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
	if err := r.checkIdle(s); err != nil {
		return err
	}
	return r.chooseRevision(ctx, s)
}

func (r *Reconciler) findTemplate(ctx context.Context, s *scope) error {
	key, template := s.instance.TemplateKey(), &v2alpha1.Template{}
	err := r.Client.Get(ctx, key, template, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		// An instance that is applied together with its Template may reach the cache first, so the server is
		// asked once before status calls the Template missing.
		last := s.conditions.Get(v2alpha1.ConditionTemplateResolved)
		if (last == nil || last.Reason != v2alpha1.ReasonTemplateNotFound) && r.APIReader.Get(ctx, key, template) == nil {
			return await.For(await.Cache, "the cache to show Template %s", key)
		}
		return &v2spec.Failure{Condition: v2alpha1.ConditionTemplateResolved, Reason: v2alpha1.ReasonTemplateNotFound,
			Err: fmt.Errorf("Template %s does not exist; create it, or correct spec.templateRef", key)} //nolint:staticcheck // It starts with a kind.
	}
	if err != nil {
		return err
	}
	s.template = template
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
		s.namespace = namespace
		s.setTrue(v2alpha1.ConditionTargetNamespaceAllowed, v2alpha1.ReasonSuccess, "the Template serves this namespace")
	}
	return err
}

// chooseRevision keeps the instance on its revision until its turn in a staged rollout has come.
func (r *Reconciler) chooseRevision(ctx context.Context, s *scope) error {
	latest := s.template
	current := r.Revisions.Current(latest)
	name, known := rollout.InstanceRevision(s.instance, current)
	switch {
	case !rollout.Staged(latest):
		name = current.Name
	case !known:
		name = r.Gate.Start(latest, s.instance.UID, s.state.enqueueForInput)
		if name == "" {
			return await.For(await.Rollout, "the plan of the Template's rollout")
		}
		if r.Revisions.Get(latest, name) == nil && !latest.Spec.Rollout.Paused {
			name = current.Name
		}
	case name != current.Name:
		if turn := r.Gate.Turn(latest, s.instance.UID, s.state.enqueueBulkForInput); turn != nil {
			turn.Template = s.instance.TemplateKey().String()
			rollouts := latest.Status.Rollout
			hasRules := len(latest.Spec.Health) > 0 || (rollouts != nil && rollouts.HealthRulesChanged)
			rollout.BeginTurn(turn, s.instance, name, rollouts, hasRules && !s.state.health.FailsWithoutRules())
			// The turn is stored first, so that no crash can hide it from the rollout's budget.
			if err := r.writeAhead(ctx, s, func(ahead *v2alpha1.TemplateInstanceStatus) { ahead.Revision = turn.DeepCopy() }); err != nil {
				return err
			}
			name, s.status.Revision = current.Name, turn
		}
	}
	// A standing in another Template's rollout does not come along, even if the revisions are equal.
	if name != "" && (!known || s.status.Revision == nil || s.status.Revision.Name != name) {
		s.status.Revision = &v2alpha1.InstanceRevision{Name: name, Template: s.instance.TemplateKey().String()}
	}
	if latest.Spec.Rollout == nil {
		return nil
	}
	if err := s.useRevision(r.Revisions.Get(latest, name), name != current.Name); err != nil {
		return err
	}
	s.state.rollout = r.standingOf(latest, s.status.Revision)
	return nil
}

func (s *scope) useRevision(revision *rollout.Revision, held bool) error {
	if revision == nil {
		s.setNotSynced(v2alpha1.ReasonRolloutPending,
			"waiting for its turn in the Template's rollout; its generation is from before spec.rollout was set "+
				"and was not kept, so nothing is applied or repaired until then")
		return errIdle
	}
	latest := s.template
	s.template, s.held = revision.Overlay(latest), held
	if rollout.Staged(latest) {
		s.chartDigest = revision.ChartDigest
	}
	if rendered := s.instance.Status.ResolvedTemplateRef; !held {
		s.template.Generation = latest.Generation
	} else if rendered != nil && rendered.Name == latest.Name && rendered.Namespace == latest.Namespace {
		// One revision may be that of several generations.
		s.template.Generation = rendered.Generation
	}
	return nil
}

// standing is what it takes to judge an instance that a staged rollout depends on.
type standing struct {
	latest *v2alpha1.Template
	// previous is the revision that the instance is compared with, if there is one.
	previous *rollout.Revision
	evidence rollout.Evidence
}

// standingOf returns nil unless an unfinished rollout has moved the instance.
func (r *Reconciler) standingOf(latest *v2alpha1.Template, on *v2alpha1.InstanceRevision) *standing {
	rollouts := latest.Status.Rollout
	if on.Since == nil || (rollouts != nil && rollouts.CompleteNumber >= on.Rollout) {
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
