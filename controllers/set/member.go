package set

import (
	"context"
	"errors"
	"fmt"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// reconcileMember brings the instance of one name in one namespace in line with the sets of that name.
func (r *Reconciler) reconcileMember(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var recheckAfter time.Duration
	var errs []error
	for _, state := range r.states.named(request.Name) {
		after, err := r.syncMember(ctx, state, request.Namespace)
		if state.setWriteError(request.Namespace, err) {
			r.enqueueSet(state, request.Namespace)
		}
		recheckAfter, errs = await.Sooner(recheckAfter, after), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return ctrl.Result{Priority: new(await.PriorityRetry)}, err
	}
	return ctrl.Result{RequeueAfter: recheckAfter}, nil
}

// syncMember takes one step, and returns when to look again, or 0.
func (r *Reconciler) syncMember(ctx context.Context, state *setState, namespace string) (time.Duration, error) {
	state.reconciling.Add(1)
	defer state.reconciling.Add(-1)
	set := &v2alpha1.TemplateInstanceSet{}
	if err := r.Client.Get(ctx, state.key, set, client.UnsafeDisableDeepCopy); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	plan := state.planOrWait(namespace, func(plan *instanceset.Plan) bool { return r.Sets.IsCurrent(ctx, plan.Set, set) })
	if plan == nil {
		return 0, nil
	}
	member, err := r.Sets.Member(ctx, plan.Set, namespace)
	if member == nil {
		state.dropLastWrite(namespace)
		return 0, err
	}
	step, last := plan.Step(member, time.Now()), state.lastWriteIn(namespace)
	last.See(v2spec.VersionOf(member.Instance))
	if step.Action == instanceset.None {
		return step.RecheckAfter, nil
	}
	if delay := last.Delay(); delay > 0 {
		return delay, nil
	}
	switch err := r.write(ctx, member, step); {
	case err == nil:
		logStep(ctx, state, step)
	case !await.IsOutdated(err):
		return 0, fmt.Errorf("the set could not %s its instance: %w", step.Action, err)
	}
	last.Sent(v2spec.VersionOf(member.Instance))
	// The event of this write, or of the one that came first, enqueues the instance too.
	return await.CacheDelay, nil
}

func logStep(ctx context.Context, state *setState, step instanceset.Step) {
	logger := log.FromContext(ctx)
	if step.Action == instanceset.Judge {
		logger = logger.V(1)
	}
	logger.Info("Wrote the set's instance", "set", state.key.String(), "action", string(step.Action))
}

// write sends one request, which fails unless the instance is as the step was decided on.
func (r *Reconciler) write(ctx context.Context, member *instanceset.Member, step instanceset.Step) error {
	if live := member.Instance; step.Action == instanceset.Delete {
		return r.Client.Delete(ctx, live.DeepCopy(), client.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion})
	}
	return v2spec.WriteInstance(ctx, r.Client, step.Instance)
}
