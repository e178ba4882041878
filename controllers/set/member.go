package set

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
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
	last.see(member.Instance)
	if step.Action == instanceset.None {
		return step.RecheckAfter, nil
	}
	if delay := last.delay(); delay > 0 {
		return delay, nil
	}
	switch err := r.write(ctx, member, step); {
	case err == nil:
		logStep(ctx, state, step)
	case !isOutdated(err):
		return 0, fmt.Errorf("the set could not %s its instance: %w", step.Action, err)
	}
	last.version, last.at = versionOf(member.Instance), time.Now()
	// The event of this write, or of the one that came first, enqueues the instance too.
	return cacheDelay, nil
}

// isOutdated reports whether a write failed because the cache was behind.
func isOutdated(err error) bool {
	// Without the CRD of instances the server answers 404 too, but with no Status in it.
	gone := apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
	return gone || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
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
	live, next := member.Instance, step.Instance
	if step.Action == instanceset.Create {
		return r.Client.Create(ctx, next)
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: live.Namespace, Name: live.Name}}
	target.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
	if step.Action == instanceset.Delete {
		return r.Client.Delete(ctx, target, client.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion})
	}
	// Neither an apply nor a merge patch replaces the whole of a spec. The metadata has the resourceVersion.
	return r.Client.Patch(ctx, target, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op":"replace","path":"/metadata","value":%s},{"op":"replace","path":"/spec","value":%s}]`, object.Encode(next.ObjectMeta), object.Encode(next.Spec))))
}

// cacheDelay is how long the cache is given to show a write before that is sent again.
const cacheDelay = 5 * time.Second

// lastWrite keeps one namespace from being written twice for one change, or as fast as another writer undoes it.
type lastWrite struct {
	// version is that of the instance before the write, and at is zero once the cache has shown another.
	version string
	at      time.Time
	limiter *rate.Limiter
}

func newLastWrite() *lastWrite {
	return &lastWrite{limiter: rate.NewLimiter(rate.Every(time.Second), 10)}
}

func (w *lastWrite) see(instance *v2alpha1.TemplateInstance) {
	if w.version != versionOf(instance) {
		w.at = time.Time{}
	}
}

// delay returns how long the next write must wait.
func (w *lastWrite) delay() time.Duration {
	if left := cacheDelay - time.Since(w.at); left > 0 {
		return left
	}
	if !w.limiter.Allow() {
		return time.Second
	}
	return 0
}

func versionOf(instance *v2alpha1.TemplateInstance) string {
	if instance == nil {
		return ""
	}
	return instance.ResourceVersion
}
