package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Reason says which part of the engine failed, and how.
type Reason string

// The reasons with which Build fails.
const (
	// ChartUnavailable means that the chart or its credentials could not be read.
	ChartUnavailable Reason = "ChartUnavailable"
	// TemplateFailed and ChartFailed carry an error of package render.
	TemplateFailed Reason = "TemplateFailed"
	ChartFailed    Reason = "ChartFailed"
	// ObjectsUnreadable means that the live objects which decide on the generated values cannot be read.
	ObjectsUnreadable Reason = "ObjectsUnreadable"
	// GeneratedValueConflict means that a new generated value would overwrite a key of a live Secret.
	GeneratedValueConflict Reason = "GeneratedValueConflict"
	TooManyObjects         Reason = "TooManyObjects"
	// InvalidObjects and InvalidHooks mean that the render is unusable as a whole, as when it has an
	// object twice.
	InvalidObjects Reason = "InvalidObjects"
	InvalidHooks   Reason = "InvalidHooks"
)

// The reasons with which Apply, DryRun and Teardown fail.
const (
	ApplyFailed           Reason = "ApplyFailed"
	OwnershipConflict     Reason = "OwnershipConflict"
	InvalidDeletionPolicy Reason = "InvalidDeletionPolicy"
	// CopyFailed means that nothing but copies failed.
	CopyFailed     Reason = "CopyFailed"
	DisposalFailed Reason = "DisposalFailed"
	// HookFailed means that a hook ran and failed. It stays so until the inputs or RetryHooks change.
	HookFailed Reason = "HookFailed"
	// HookNotRun means that a hook's object could not be created or deleted.
	HookNotRun Reason = "HookNotRun"
	// StepFailed means that an object has failed, and so holds back the changes of a higher step.
	StepFailed Reason = "StepFailed"
	// Waiting means that all has been done that can be, and something in the cluster is not ready yet, such
	// as a hook or a CRD. Unlike an *await.Error it may last, so status should show it.
	Waiting Reason = "Waiting"
)

// Failure is an outcome that the instance's users must be told of. Its message shows no secret. Any other
// error of the engine is an *await.Error, or a fault of the operator or the API server.
type Failure struct { //nolint:errname // A failure is an outcome for users, unlike the errors that go to the log.
	Reason Reason
	Err    error
	// Retry asks for another try with back-off, since no watch would report the end of the cause.
	Retry bool
	// RetryAfter, if set, asks for another try after this long at the latest.
	RetryAfter time.Duration
	// Withheld counts the changes that were held back because of the failed ones.
	Withheld int
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// masked takes the secrets out of a Failure's message, or out of that of an internal error.
func masked(err error, secrets []string) error {
	hide := func(err error) error { return mask.Reworded(mask.Apply(err.Error(), secrets), err) }
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Err = hide(failure.Err)
		return failure
	}
	if err == nil || await.Pending(err) {
		return err
	}
	return hide(err)
}

// errorList shows its first few errors, one to a line.
type errorList []error //nolint:errname // It is a list, and only its items are errors.

func (l errorList) Unwrap() []error { return l }

func (l errorList) Error() string {
	lines := make([]string, len(l))
	for i, err := range l {
		lines[i] = err.Error()
	}
	return messages.List(lines, "\n")
}

// reasonFor picks the reason for an error that concerns one object.
func reasonFor(err error, otherwise Reason) Reason {
	switch {
	case errors.As(err, new(*inventory.ConflictError)):
		return OwnershipConflict
	case errors.As(err, new(*inventory.PolicyError)):
		return InvalidDeletionPolicy
	}
	return otherwise
}

// summarise returns the Failure for a reconcile that reached its objects, or nil. An object that failed
// comes first, then one that waits, then one that could not be removed. Failed copies are added to a
// failure, and otherwise are one of their own.
func summarise(objects []*apply.Object, copies []*CopyResult, undisposed errorList) error {
	var failed, waiting, failedCopies errorList
	withheld := 0
	for _, o := range objects {
		switch {
		case o.Err != nil && !o.Copy:
			failed = append(failed, fmt.Errorf("%s: %w", o.ID, o.Err))
		case o.Err == nil && o.Waiting != "":
			waiting = append(waiting, fmt.Errorf("%s: %s", o.ID, o.Waiting))
		case o.Withheld:
			withheld++
		}
	}
	for _, c := range copies {
		if err := c.Err(); err != nil {
			failedCopies = append(failedCopies, err)
		}
	}
	switch {
	case len(failed) > 0:
		return &Failure{Reason: reasonFor(failed[0], ApplyFailed), Err: slices.Concat(failed, failedCopies), Retry: true, Withheld: withheld}
	case len(undisposed) > 0 && len(waiting) == 0:
		return &Failure{Reason: reasonFor(undisposed[0], DisposalFailed), Err: slices.Concat(undisposed, failedCopies), Retry: true}
	case len(failedCopies) > 0:
		return &Failure{Reason: CopyFailed, Err: failedCopies, Retry: true}
	case len(waiting) > 0:
		return &Failure{Reason: Waiting, Err: waiting, Retry: true}
	}
	return nil
}
