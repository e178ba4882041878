package v2alpha1

import (
	"errors"
	"fmt"
	"time"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Failure is an outcome that one of an instance's conditions reports.
type Failure struct { //nolint:errname // A failure is an outcome for users, unlike the errors that go to the log.
	Condition, Reason string
	Err               error
	// Retry and RetryAfter are as in engine.Failure.
	Retry      bool
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Waiting reports whether the work is merely not done yet.
func (f *Failure) Waiting() bool { return f.Reason == v2alpha1.ReasonWaiting }

// conditions maps the engine's reasons to the condition that reports each, and its reason there.
var conditions = map[engine.Reason]struct{ condition, reason string }{
	engine.ChartUnavailable:       {v2alpha1.ConditionRendered, v2alpha1.ReasonRepositoryUnreachable},
	engine.TemplateFailed:         {v2alpha1.ConditionRendered, v2alpha1.ReasonTemplateExecutionFailed},
	engine.ChartFailed:            {v2alpha1.ConditionRendered, v2alpha1.ReasonTemplateExecutionFailed},
	engine.ObjectsUnreadable:      {v2alpha1.ConditionRendered, v2alpha1.ReasonTemplateExecutionFailed},
	engine.GeneratedValueConflict: {v2alpha1.ConditionRendered, v2alpha1.ReasonGeneratedValueConflict},
	engine.TooManyObjects:         {v2alpha1.ConditionRendered, v2alpha1.ReasonTemplateExecutionFailed},
	engine.InvalidObjects:         {v2alpha1.ConditionRendered, v2alpha1.ReasonTemplateExecutionFailed},
	engine.InvalidHooks:           {v2alpha1.ConditionRendered, v2alpha1.ReasonTemplateExecutionFailed},
	engine.ApplyFailed:            {v2alpha1.ConditionApplied, v2alpha1.ReasonApplyFailed},
	engine.CopyFailed:             {v2alpha1.ConditionApplied, v2alpha1.ReasonApplyFailed},
	engine.OwnershipConflict:      {v2alpha1.ConditionApplied, v2alpha1.ReasonOwnershipConflict},
	engine.InvalidDeletionPolicy:  {v2alpha1.ConditionApplied, v2alpha1.ReasonInvalidDeletionPolicy},
	engine.DisposalFailed:         {v2alpha1.ConditionApplied, v2alpha1.ReasonDisposalFailed},
	engine.HookFailed:             {v2alpha1.ConditionApplied, v2alpha1.ReasonHookFailed},
	engine.HookNotRun:             {v2alpha1.ConditionApplied, v2alpha1.ReasonHookFailed},
	engine.StepFailed:             {v2alpha1.ConditionApplied, v2alpha1.ReasonStepFailed},
	engine.Waiting:                {v2alpha1.ConditionApplied, v2alpha1.ReasonWaiting},
}

// Explain turns an *engine.Failure, or a refusal to store something, into a *Failure. It returns any other error as it is.
func Explain(err error) error {
	if errors.As(err, new(*secretstore.QuotaError)) {
		return &Failure{Condition: v2alpha1.ConditionApplied, Reason: v2alpha1.ReasonStorageLimitReached, Err: err, Retry: true}
	}
	cause, ok := errors.AsType[*engine.Failure](err)
	if !ok {
		return err
	}
	if errors.As(cause, new(*render.InjectionError)) {
		return &Failure{Condition: v2alpha1.ConditionParametersValid, Reason: v2alpha1.ReasonInvalidParameter, Err: cause.Err}
	}
	mapped := conditions[cause.Reason]
	failure := &Failure{Condition: mapped.condition, Reason: mapped.reason, Err: cause.Err, Retry: cause.Retry, RetryAfter: cause.RetryAfter}
	switch {
	case cause.Reason == engine.ChartUnavailable:
		failure.Reason = spec.ChartReason(cause)
	case cause.Reason == engine.HookFailed:
		failure.Err = fmt.Errorf("%w; it runs again when the chart or its values change, or when this instance's annotation %s gets a new value",
			cause.Err, v2alpha1.RetryHooksAnnotation)
	case cause.Withheld > 0:
		failure.Err = fmt.Errorf("%w\nheld back until that is fixed: %s", cause.Err, messages.Count(cause.Withheld, "other change"))
	}
	return failure
}

// VersionNotFound returns the failure of an instance whose pin leads to no revision.
func VersionNotFound(err error) error {
	return &Failure{Condition: v2alpha1.ConditionTemplateResolved, Reason: v2alpha1.ReasonVersionNotFound, Err: err}
}
