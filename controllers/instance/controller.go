// Package instance reconciles v2alpha1 TemplateInstances. It decides when an instance is reconciled and on
// which revision of its Template, hands it to the engine, and writes its status.
//
// An instanceState lives as long as its instance. A scope lives for one reconcile.
package instance

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/parameters/feedback"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/events"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/status/probe"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// controllerName labels the controller's metrics and log lines.
const controllerName = "templateinstance"

// Reconciler reconciles TemplateInstances.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Instances spec.InstanceIndex
	Events    events.Recorder
	Engine    *engine.Engine
	// Inputs reads what an instance depends on and does not own.
	Inputs    v2spec.Cluster
	Sets      instanceset.Registry
	Revisions *rollout.Store
	Gate      *rollout.Gate
	Webhooks  *webhook.Configurations
	Plans     *outputs.Plans
	Checks    *probe.Checker
	// PollInterval is how often a source that cannot be watched is read.
	PollInterval   time.Duration
	ResyncInterval time.Duration
	Workers        int

	templates spec.TemplateStore
	states    stateStore
	backoff   workqueue.TypedRateLimiter[ctrl.Request]
	deletion  deletionCauses
	loops     feedback.Graph
	nesting   nesting
}

// errIdle ends the reconcile of an instance that is frozen, suspended, or held with nothing to render.
var errIdle = errors.New("the instance is not applying")

// Reconcile brings an instance's objects and status up to date, and does as little of that as it can.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	instance := &v2alpha1.TemplateInstance{}
	if err := r.Client.Get(ctx, request.NamespacedName, instance); err != nil {
		if apierrors.IsNotFound(err) {
			r.dropState(request.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	state := r.stateFor(instance)
	state.engine.Load(v2spec.StateOf(instance))
	defer state.engine.Unload()
	var err, maintainErr error
	cause := state.begin(instance.ResourceVersion)
	switch cause {
	case triggerNone:
	case triggerStatus:
		err = r.refreshStatus(ctx, instance, state)
	default:
		s := newScope(instance, state, cause)
		err = r.reconcile(ctx, s)
		maintainErr = s.maintainErr
	}
	state.running = false
	if err != nil {
		return ctrl.Result{Priority: new(await.PriorityRetry)}, r.retryError(ctx, state, err)
	}
	if maintainErr != nil {
		// controller-runtime logs and counts it. Its own retry finds nothing due, and sets the timer for ours.
		return ctrl.Result{}, maintainErr
	}
	return state.requeue(cause), nil
}

// reconcile does all of the work. Its error is a fault of the operator or the API server.
func (r *Reconciler) reconcile(ctx context.Context, s *scope) error {
	s.state.rollout = nil
	s.state.namespaceReads.Store(nil)
	if s.instance.DeletionTimestamp != nil {
		return r.conclude(ctx, s, r.teardown(ctx, s))
	}
	if err := r.resumeTrial(ctx, s); err != nil {
		return r.conclude(ctx, s, err)
	}
	defer s.closeDesired()
	s.state.resolver.Begin()
	err := v2spec.Explain(r.sync(ctx, s))
	r.suggestNamesakes(ctx, s, err)
	s.redirectFailure(err)
	s.followNamespace()
	if !await.Pending(err) {
		s.state.engine.CancelRenders()
	}
	if hasStatus(err) {
		err = cmp.Or(r.observe(ctx, s, err), err)
	}
	if hasStatus(err) {
		r.gatherEvidence(ctx, s, err)
	}
	return r.conclude(ctx, s, err)
}

// sync takes the instance through the engine.
func (r *Reconciler) sync(ctx context.Context, s *scope) error {
	if err := s.state.engine.InheritGenerated(ctx, s.status.FirstAppliedAt != nil); err != nil {
		return err
	}
	if err := r.chooseTemplate(ctx, s); err != nil {
		return err
	}
	if err := r.awaitDependencies(ctx, s); err != nil {
		return err
	}
	input, err := r.resolve(ctx, s)
	if err != nil {
		return s.waitForVersion(err)
	}
	r.restoreOf(s).Guard(&input)
	if s.desired, err = r.Engine.Build(ctx, input); err != nil {
		return s.describeBuildError(r.waitWithoutChart(s, err))
	}
	if err := r.nesting.admit(ctx, s.instance, s.desired.ObjectsAndHooks()); err != nil {
		return err
	}
	s.describeBuild()
	if err := r.checkRestored(s); err != nil {
		return err
	}
	plan, err := r.Engine.Plan(ctx, s.desired, s.stored)
	if err != nil {
		s.followConflictingObjects()
		return err
	}
	s.result = r.Engine.Apply(ctx, plan, func(ahead engine.State) error { return r.saveAhead(ctx, s, ahead) })
	s.stored = s.result.State
	r.describeApply(s)
	return s.result.Err
}

// hasStatus reports whether a reconcile that ended so has something to say in status. One that waits for
// background work or met an internal error does not, and leaves the last status standing.
func hasStatus(err error) bool {
	return err == nil || errors.Is(err, errIdle) || errors.As(err, new(*v2spec.Failure))
}
