package v1alpha1

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/metrics"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status/events"
)

// annotationRendered holds a keyed digest of the object as rendered. It tells a new render from drift,
// also after a restart, and shows one placement whether another has written what it would.
const annotationRendered = inventory.ReferencePrefix + "rendered"

// request is what an instance asks of one placement.
type request struct {
	instance     client.Object
	templateName string
	parameters   []v1alpha1.Parameter
	sync         bool
	namespace    *corev1.Namespace
	// resume is called when a render or a download that the reconcile waited for is ready.
	resume func()
	// kinds holds the tracked kinds in the instance's status.
	kinds []string
	// blank says that status named no kind, so that a placement without a receipt is new or has lost it.
	// Otherwise such a placement may be in the middle of an install, since a fleet stores its receipts late.
	blank bool
	// saveKinds adds to those, and saveReceipt stores a receipt before the reconcile is over.
	saveKinds   func(context.Context, []string) error
	saveReceipt func(context.Context, string) error
	// willSync reports whether another placement of the same kind is one that syncs.
	willSync func(context.Context, v1spec.Placement) bool
	// shares hears of each object that another placement has rendered too. It may be called concurrently.
	shares func(object.ID)
	// rendered is shown each render, before the operator's marks are on it.
	rendered func(*engine.Desired)
	// claimed is shown the objects once they are claimed, and returns a wait if they may not be written yet.
	claimed func(sets.Set[object.ID]) error
}

// scope holds the data of one reconcile of a placement.
type scope struct {
	request
	state *placementState
	// outcome starts as the last reconcile left it.
	outcome outcome

	resources *v1spec.Resources
	// needed holds the inputs that were read.
	needed sets.Set[watch.Target]
	// secrets holds what no message may show.
	secrets []string
	result  engine.Result
	// retryAfter asks for another reconcile after this long, whatever the outcome.
	retryAfter time.Duration
}

// deploy reconciles one placement. Unless it returns a wait or an internal error, the scope holds an
// outcome to report.
func (r *Reconciler) deploy(ctx context.Context, state *placementState, req request, last outcome) (*scope, error) {
	s := &scope{request: req, state: state, outcome: last, needed: sets.Set[watch.Target]{}}
	if state.receipt == nil {
		state.receipt = parseReceipt(last.receipt)
		if last.status == v1alpha1.Deployed && last.receipt == "" {
			state.receipt.digest = installedElsewhere
		}
		state.receipt.blank = req.blank && last.status == "" && last.receipt == ""
	}
	err := r.sync(ctx, s)
	if failure, ok := errors.AsType[*engine.Failure](err); ok {
		s.retryIn(failure.RetryAfter)
		err = s.resources.Explain(failure)
	}
	failure, failed := errors.AsType[*v1spec.Error](err)
	if err != nil && !failed {
		return s, err
	}
	s.conclude(ctx, failure)
	if s.outcome.status == v1alpha1.Failed {
		metrics.Failed(r.queueOf(state.at).name, s.outcome.reason)
	}
	if !s.result.Started {
		r.claims.suspend(state.at)
	}
	if state.engine != nil {
		state.engine.CancelRenders()
	}
	if state.inputs != nil {
		state.inputs.Retain(s.needed.Has)
	}
	return s, nil
}

// sync takes the placement through the engine.
func (r *Reconciler) sync(ctx context.Context, s *scope) error {
	stored := s.state.receipt.state(s.kinds)
	digests := map[object.ID]string{}
	input, err := r.resolve(ctx, s, digests)
	if err != nil {
		return err
	}
	input.Instance.Load(stored)
	desired, err := r.Engine.Build(ctx, input)
	if err != nil {
		return err
	}
	defer desired.Close()
	if err := r.checkDepth(ctx, s.instance, desired.Objects); err != nil {
		return err
	}
	r.takeRender(s, desired, digests)

	// Until it is pruned, what the last render had is still claimed, so that no sweep removes it.
	at, ids := s.state.at, desired.IDs()
	r.claims.set(at, claim{ids: ids.Union(r.claims.rendered(at)), syncing: s.sync})
	if err := s.claimed(ids); err != nil {
		return err
	}
	plan, err := r.Engine.Plan(ctx, desired, stored)
	if err != nil {
		return err
	}
	s.result = r.Engine.Apply(ctx, plan, s.saver(ctx, stored))
	if s.result.Settled {
		r.claims.set(at, claim{ids: ids, syncing: s.sync})
	}
	if len(s.result.Losses) > 0 {
		recorder := events.Recorder{Client: r.Events, Kind: v1alpha1.GroupVersion.WithKind(at.Kind)}
		recorder.Warning(ctx, s.instance, engine.LossReason, engine.DescribeLosses(s.result.Losses, s.secrets))
	}
	s.takeResult(desired)
	return s.result.Err
}

// resolve returns the engine's input. digests is filled in later, with the value of annotationRendered
// for each object.
func (r *Reconciler) resolve(ctx context.Context, s *scope, digests map[object.ID]string) (engine.Input, error) {
	template, err := r.template(ctx, s.templateName)
	if err != nil {
		return engine.Input{}, err
	}
	at := s.state.at
	owner := controllerReference(at.Kind, s.instance)
	references := inventory.References{Namespaced: owner, Cluster: owner}
	if at.Kind == v1alpha1.KindInstance {
		references.Cluster = controllerReference(v1alpha1.KindTemplate, template)
	}
	r.open(s.state, references)
	if s.resources, err = v1spec.New(template, s.parameters, s.namespace, r.Engine.Renderers.Limits()); err != nil {
		return engine.Input{}, err
	}
	input, err := s.resources.Input(at, s.state.uid, func(id object.ID) (*object.Live, error) { return r.read(s, id) })
	input.Instance, input.Enqueue = s.state.engine, s.resume
	input.Policy.LeaveAlone, input.Policy.Spare = r.leaveAlone(ctx, s, digests), r.spare(at)
	for _, t := range input.Templates {
		if t.Chart != nil {
			// This API has no way to ask for a retry, so a failed hook runs again once in each hook timeout.
			t.Chart.RetryHooks = strconv.FormatInt(time.Now().UnixNano()/int64(r.Engine.HookTimeout), 36)
		}
	}
	return input, err
}

// read returns a Secret or a ConfigMap, and has its changes enqueue the placement.
func (r *Reconciler) read(s *scope, id object.ID) (*object.Live, error) {
	kind, err := r.Engine.Kinds.Find(id.GroupKind().WithVersion("v1"))
	if err != nil {
		return nil, err
	}
	if len(validation.IsDNS1123Label(id.Namespace))+len(validation.IsDNS1123Subdomain(id.Name)) > 0 {
		return nil, fmt.Errorf("%s is not a valid namespace and name; correct the Template", id)
	}
	state := s.state
	if state.inputs == nil {
		state.inputs = r.Watches.NewSet(watch.Subscriber{Key: state.at.Kind + ":" + state.at.Key().String(), Enqueue: state.enqueue})
	}
	target := watch.Target{Resource: kind.Resource, Namespace: id.Namespace, Name: id.Name}
	s.needed.Insert(target)
	informer, err := state.inputs.Open(target)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", id, rbac.Explain(err, kind.Resource.GroupResource()))
	}
	if live := informer.Get(id.Namespace, id.Name); live != nil {
		return live, nil
	}
	return nil, fmt.Errorf("%s does not exist; create it, or correct the Template", id)
}

// takeRender reports a render, and gives each object its annotationRendered.
func (r *Reconciler) takeRender(s *scope, desired *engine.Desired, digests map[object.ID]string) {
	s.secrets = desired.Secrets
	s.rendered(desired)
	if desired.Chart != nil && desired.Chart.Version != s.resources.Chart.Source.Version {
		// The version is a range, which may come to mean another chart.
		s.retryIn(charts.DefaultOptions().Refresh)
	}
	for _, o := range desired.Objects {
		digests[o.ID] = r.Engine.Key.Digest(object.Encode(o.Body().Object))
		annotations := map[string]string{}
		maps.Copy(annotations, o.Body().GetAnnotations())
		annotations[annotationRendered] = digests[o.ID]
		o.Body().SetAnnotations(annotations)
	}
}

// saver returns the function with which the engine stores its state ahead of its work.
func (s *scope) saver(ctx context.Context, stored engine.State) func(engine.State) error {
	return func(ahead engine.State) error {
		if !sets.New(s.kinds...).HasAll(ahead.Kinds...) {
			if err := s.saveKinds(ctx, ahead.Kinds); err != nil {
				return err
			}
			s.kinds = ahead.Kinds
		}
		// The engine gives the stored progress itself when it saves only the kinds.
		if ahead.Hooks == stored.Hooks {
			return nil
		}
		return s.saveReceipt(ctx, receiptOf(ahead).String())
	}
}

// takeResult keeps what Apply did, for status and for the next reconcile.
func (s *scope) takeResult(desired *engine.Desired) {
	s.state.receipt = receiptOf(s.result.State)
	if !s.result.Applied {
		return
	}
	s.state.receipt.jobs = nil
	for _, o := range desired.Objects {
		if o.JobDigest != "" && ((o.Settled() && o.Exists()) || slices.Contains(s.result.State.FinishedJobs, o.JobDigest)) {
			s.state.receipt.jobs = append(s.state.receipt.jobs, o.JobDigest)
		}
		if o.Fight != nil {
			s.retryIn(max(o.Fight.Next(), time.Millisecond))
		}
	}
	s.describeCopies(desired.Copies)
}

func (s *scope) retryIn(delay time.Duration) { s.retryAfter = await.Sooner(s.retryAfter, delay) }
