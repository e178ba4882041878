// Package set reconciles TemplateInstanceSets, with two controllers. One follows a set as a whole: it plans turns and
// removals, and writes the status. The other writes the instances, each namespace alone.
package set

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/fairqueue"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/events"
)

// These label the controllers' metrics and log lines.
const (
	controllerName       = "templateinstanceset"
	memberControllerName = "templateinstanceset-member"
)

// Reconciler reconciles TemplateInstanceSets.
type Reconciler struct {
	Client         client.Client
	APIReader      client.Reader
	Sets           instanceset.Registry
	Events         events.Recorder
	ResyncInterval time.Duration
	// Workers is how many instances are written at once.
	Workers int

	// setQueue holds the keys of sets, and memberQueue those of their instances, which need not exist.
	setQueue, memberQueue *fairqueue.Queue[ctrl.Request]
	states                stateStore
}

// Reconcile brings one set's plan, status and finalizer up to date.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// Without a priority of its own, a retry would inherit the low one of the resync that failed.
	retry := ctrl.Result{Priority: new(await.PriorityNormal)}
	set := &v2alpha1.TemplateInstanceSet{}
	if err := r.Client.Get(ctx, request.NamespacedName, set); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(request.NamespacedName)
		}
		return retry, client.IgnoreNotFound(err)
	}
	state := r.states.stateFor(set)
	switch err := r.reconcile(ctx, set, state); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		retry.RequeueAfter = progressInterval
		return retry, nil
	case err != nil:
		return retry, err
	}
	return ctrl.Result{RequeueAfter: max(time.Until(state.resyncAt), gatherDelay), Priority: new(await.PriorityResync)}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, set *v2alpha1.TemplateInstanceSet, state *setState) error {
	if order, err := resourceversion.CompareResourceVersion(set.ResourceVersion, state.version); err == nil && order < 0 {
		// The cache has yet to show our own last write, whose event is then still to come.
		return nil
	}
	defer func() { state.version = set.ResourceVersion }()
	var options instanceset.PlanOptions
	var err error
	if set.DeletionTimestamp == nil {
		err = object.EditFinalizers(ctx, r.Client, set, controllerutil.AddFinalizer, v2alpha1.SetFinalizer)
	} else {
		options.Uninstall, err = r.isUninstall(ctx, state)
	}
	if err == nil {
		err = r.refresh(ctx, set, state)
	}
	if err != nil {
		return err
	}
	if set.DeletionTimestamp != nil && len(state.members) == 0 {
		return r.finishDeletion(ctx, set, state)
	}
	if state.settled == set.ResourceVersion {
		// Each status write causes a reconcile, which would go through all members for nothing.
		return nil
	}
	options.Last, options.Now = state.currentPlan(), time.Now()
	plan := state.parsed.Plan(state.members, options)
	// The status goes first, so that no crash loses the values that instances are held on, or the base of the prune limit.
	if err := r.writeStatus(ctx, set, state, plan.Status(state.members, &set.Status)); err != nil {
		return err
	}
	r.publish(state, plan)
	return nil
}

// refresh brings state.members up to date. It looks at every namespace only after a change that may concern them all.
func (r *Reconciler) refresh(ctx context.Context, set *v2alpha1.TemplateInstanceSet, state *setState) error {
	changed, all := state.takeChanged()
	parsed := state.parsed
	// After an error, the next reconcile starts from nothing.
	state.parsed = nil
	var err error
	if all || parsed == nil || time.Now().After(state.resyncAt) || !r.Sets.IsCurrent(ctx, parsed, set) ||
		!equality.Semantic.DeepEqual(parsed.Status.Rollout, set.Status.Rollout) {
		state.settled = ""
		if parsed, err = r.Sets.Parse(ctx, set.DeepCopy()); err != nil {
			return err
		}
		if state.members, err = r.Sets.Members(ctx, parsed); err != nil {
			return err
		}
		state.resyncAt = time.Now().Add(await.Jitter(r.ResyncInterval))
	}
	for name := range changed {
		state.settled = ""
		member, err := r.Sets.Member(ctx, parsed, name)
		if err != nil {
			return err
		}
		if member == nil {
			delete(state.members, name)
		} else {
			state.members[name] = member
		}
	}
	state.parsed = parsed
	state.noteWriteErrors()
	return nil
}

// publish puts a plan into effect, and enqueues the members that it gives something to do.
func (r *Reconciler) publish(state *setState, plan *instanceset.Plan) {
	last, due := state.replacePlan(plan)
	for name, member := range state.members {
		if last == nil || last.Set != plan.Set {
			if step := plan.Step(member, time.Now()); step.Action != instanceset.None || step.RecheckAfter > 0 {
				due.Insert(name)
			}
		} else if plan.Permits(member) && !last.Permits(member) {
			due.Insert(name)
		}
	}
	for name := range due {
		r.enqueueMember(state, name, await.PriorityBulk)
	}
}
