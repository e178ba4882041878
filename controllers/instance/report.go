package instance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// logReconcile says, at debug level, why a reconcile ran and what it waits for. A timer that found the
// instance at rest gets no line.
func (s *scope) logReconcile(ctx context.Context, before *v2alpha1.TemplateInstanceStatus, outcome error) {
	debug := log.FromContext(ctx).V(1)
	if !debug.Enabled() {
		return
	}
	unchanged := s.result.Writes.Applied+s.result.Writes.Pruned == 0 && equality.Semantic.DeepEqual(before, &s.instance.Status)
	if unchanged && (s.cause == triggerResync || (s.cause == triggerRetry && !await.Pending(outcome))) {
		return
	}
	values := []any{"trigger", s.cause.String()}
	if failure, ok := errors.AsType[*v2spec.Failure](outcome); ok && failure.Waiting() {
		values = append(values, "waitingFor", failure.Error())
	} else if ok {
		values = append(values, "failure", failure.Reason)
	} else if wait, ok := errors.AsType[*await.Error](outcome); ok {
		values = append(values, "waitingFor", wait.What)
	} else if s.held {
		values = append(values, "waitingFor", "its turn in the Template's rollout")
	}
	debug.Info("Reconciled", values...)
}

// recordEvents records what a reconcile did, and a failure that status did not show before it. Until the
// status is written a failure stays new, so its Event waits for that.
func (r *Reconciler) recordEvents(ctx context.Context, s *scope, before *v2alpha1.TemplateInstanceStatus, failure *v2spec.Failure, written bool) {
	if s.result.NewHookRun {
		r.recordChartEvents(ctx, s)
	}
	if s.result.Started {
		if _, dropped := s.desired.Dropped(); len(dropped) > 0 {
			r.Events.Warning(ctx, s.instance, "ChartWarning", s.list(dropped, "; "))
		}
	}
	if s.result.BlockedPrune != nil && before.PruneBase == 0 {
		r.Events.Warning(ctx, s.instance, v2alpha1.ReasonPruneBlocked, s.blockedPruneMessage())
	}
	if len(s.result.Losses) > 0 {
		r.Events.Warning(ctx, s.instance, engine.LossReason, engine.DescribeLosses(s.result.Losses, s.secrets))
	}
	writes := s.describeWrites()
	edited := before.ObservedGeneration != s.instance.Generation || s.state.templateGeneration != s.templateGeneration()
	switch {
	case written && isNewFailure(failure, before.Conditions, edited):
		r.Events.Warning(ctx, s.instance, failure.Reason, strings.Join(append([]string{failure.Error()}, writes...), "; "))
	case s.result.Writes.Applied > 0:
		r.Events.Normal(ctx, s.instance, "Applied", strings.Join(writes, "; "))
	case s.result.Writes.Pruned > 0:
		r.Events.Normal(ctx, s.instance, "Pruned", strings.Join(writes, "; "))
	}
}

// isNewFailure reports whether a failure is other than the one in the stored conditions. Unless the instance or
// its Template was edited, the reason alone counts, since a server's error may be worded differently on every try.
func isNewFailure(failure *v2spec.Failure, stored []metav1.Condition, edited bool) bool {
	if failure == nil || failure.Waiting() {
		return false
	}
	last := status.Condition(stored, failure.Condition)
	if last.Status != metav1.ConditionFalse || last.Reason != failure.Reason {
		return true
	}
	return edited && last.Message != status.FitMessage(failure.Error())
}

// describeWrites names the objects that Apply wrote. A teardown has no instance left to show them on.
func (s *scope) describeWrites() []string {
	if !s.result.Applied {
		return nil
	}
	names := map[string][]string{}
	for _, o := range s.objects() {
		name := o.ID.String()
		if len(o.Removed) > 0 {
			name += " (removing " + messages.List(o.Removed, ", ") + ")"
		}
		if o.Repaired {
			names["repaired"] = append(names["repaired"], name)
		} else if o.Written {
			names["applied"] = append(names["applied"], name)
		}
	}
	for _, d := range s.result.Disposals {
		if d.Deleted {
			names["deleted"] = append(names["deleted"], d.ID.String())
		} else if d.Orphaned {
			names["released"] = append(names["released"], d.ID.String())
		}
	}
	var parts []string
	for _, verb := range []string{"applied", "repaired", "deleted", "released"} {
		if len(names[verb]) > 0 {
			parts = append(parts, verb+" "+s.list(names[verb], ", "))
		}
	}
	return parts
}

// recordChartEvents says, once for each change of inputs, where the result differs from Helm's.
func (r *Reconciler) recordChartEvents(ctx context.Context, s *scope) {
	if skipped := s.desired.Chart.Hooks.Skipped; len(skipped) > 0 {
		r.Events.Normal(ctx, s.instance, "HooksSkipped", fmt.Sprintf("not running %s: %s", messages.Count(len(skipped), "hook"), s.list(skipped, ", ")))
	}
	if len(s.desired.Warnings) > 0 {
		r.Events.Warning(ctx, s.instance, "ChartWarning", messages.List(s.desired.Warnings, "; "))
	}
}

// reportStatusChange follows a status write.
func (r *Reconciler) reportStatusChange(ctx context.Context, instance *v2alpha1.TemplateInstance, before, after []metav1.Condition) {
	status.LogChanges(ctx, before, after)
	warnOnce := func(conditionType, reason string) {
		if now := status.Condition(after, conditionType); now.Reason == reason && status.Condition(before, conditionType).Reason != reason {
			r.Events.Warning(ctx, instance, reason, now.Message)
		}
	}
	warnOnce(v2alpha1.ConditionHealthy, v2alpha1.ReasonDegraded)
	warnOnce(v2alpha1.ConditionTemplateResolved, v2alpha1.ReasonVersionRetired)
	remains := meta.FindStatusCondition(after, v2alpha1.ConditionHelmReleaseRemains)
	if remains != nil && !meta.IsStatusConditionTrue(before, remains.Type) {
		r.Events.Warning(ctx, instance, remains.Type, remains.Message)
	}
}
