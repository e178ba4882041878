package instance

import (
	"context"
	"fmt"
	"time"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// observation is what an instanceState keeps so that status can follow the objects without the engine.
type observation struct {
	// view is nil unless the last full reconcile wrote its status.
	view   *view
	health health.Cache
	// parameters holds those of the last reconcile, if it resolved any and outputs or fields may read them.
	parameters *outputs.Parameters

	// evaluating is closed when a worker is done with the status fields.
	evaluating <-chan struct{}
	// unwritten is a finished reconcile whose status waits for those fields, until writeBy at the latest.
	// That time is kept while they are overdue, so that they hold up no later reconcile.
	unwritten *scope
	writeBy   time.Time
	// evaluated says that this process has had the fields' values at least once.
	evaluated bool
}

// observe takes in the instance's live objects, however sync ended.
func (r *Reconciler) observe(ctx context.Context, s *scope, outcome error) error {
	state := s.state
	if s.isFrozen() {
		// It keeps none of the watches that it has used so far.
		state.resolver.Begin()
	}
	if err := s.describeHelmRelease(); err != nil {
		return err
	}
	if readSource := state.resolver.Finish(); !readSource {
		s.conditions.Remove(v2alpha1.ConditionParameterWatchesActive)
	}
	if !s.result.Applied {
		if err := s.maintain(ctx); await.Pending(err) {
			return err
		} else if err != nil {
			s.maintainErr = fmt.Errorf("looking after the objects of an instance that is not applying: %w", err)
			s.retryIn(await.LastRetry)
		}
	}
	owned, readErr := state.engine.Observe(&s.stored)
	state.engine.ConfirmKinds(ctx, &s.stored, owned, s.result)
	state.view = r.newView(s, owned, outcome)
	if !state.view.settled {
		state.view.readErr = readErr
	}
	s.keepParameters()
	return r.writeMetadata(ctx, s, s.stored.SearchedKinds())
}

func (s *scope) maintain(ctx context.Context) error {
	instance, mark := s.state.engine, v2spec.ParseFrozenMark(s.frozen)
	return instance.Maintain(ctx, &s.stored, engine.MaintainOptions{
		Includes: func(item inventory.Item) bool { return mark.Includes(instance.Inventory, item) },
		// Without the Template, it is not known whether the marks should be those of strict mode.
		UpdateMarks: s.modeKnown,
	})
}

// keepParameters remembers them for outputs and fields. A frozen instance has them only from the reconcile
// that froze it, and for as long as the fields of that reconcile are overdue.
func (s *scope) keepParameters() {
	switch {
	case s.parameters != nil && publishes(&s.template.Spec):
		s.state.parameters = new(outputs.Resolved(s.parameters))
	case !s.isFrozen() || s.state.writeBy.IsZero():
		s.state.parameters = nil
	}
}

func publishes(template *v2alpha1.TemplateSpec) bool {
	return len(template.Outputs) > 0 || template.Status != nil
}
