package v1alpha1

import (
	"context"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// turn is one member's view of its fleet, for one pass.
type turn struct {
	*deployment
	brief
	fleet   *fleet
	last    member
	tracked []string
}

// reconcileMember deploys a ClusterTemplateInstance to one namespace, or takes it out of there.
func (e *Engine) reconcileMember(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	at := place{v1alpha1.KindClusterInstance, request.NamespacedName}
	instance := &v1alpha1.ClusterTemplateInstance{}
	err := e.Client.Get(ctx, client.ObjectKey{Name: at.Name}, instance, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return e.next(ctx, at, err, false, 0), nil
	}
	if err != nil || instance.DeletionTimestamp != nil {
		return e.next(ctx, at, e.discard(ctx, at), false, 0), nil
	}
	f := e.fleet(at.Name)
	if f == nil || f.uid != instance.UID {
		return e.next(ctx, at, await.For(await.Watch, "a watch"), false, 0), nil
	}
	f.deploying.RLock()
	defer f.deploying.RUnlock()
	f.mu.Lock()
	t := &turn{fleet: f, brief: f.brief, last: f.members[at.Namespace], tracked: sets.List(f.tracked)}
	f.mu.Unlock()
	if t.selector == nil || t.instance.Generation != instance.Generation {
		// The fleet's next brief wakes us.
		return ctrl.Result{}, nil
	}
	namespace, err := e.namespace(ctx, at.Namespace)
	if err == nil {
		t.deployment, err = e.recall(ctx, at, f.uid)
	}
	var again time.Duration
	switch {
	case err != nil:
	case namespace != nil && t.last.life != "" && t.last.life != lifeOf(namespace):
		// It was deleted and made again unseen, so the next pass takes it for the new one that it is.
		again, err = time.Millisecond, e.leave(ctx, t, nil)
	case namespace == nil || !t.selects(namespace):
		err = e.leave(ctx, t, namespace)
	default:
		again, err = e.deployMember(ctx, t, namespace)
	}
	return e.next(ctx, at, err, t.last.status != v1alpha1.Deployed && t.last.message != "", again), nil
}

func (e *Engine) deployMember(ctx context.Context, t *turn, namespace *corev1.Namespace) (time.Duration, error) {
	if t.done(t.last) {
		e.rest(t.deployment)
		return 0, nil
	}
	f, spec, before := t.fleet, &t.instance.Spec, e.claims.rendered(t.place)
	p, err := e.deploy(ctx, t.deployment, order{
		instance: t.instance, templateName: spec.Template, parameters: spec.Parameters, sync: spec.Sync,
		namespace: namespace, tracked: t.tracked,
		track: func(ctx context.Context, used sets.Set[string]) error { return e.trackInFleet(ctx, f, used) },
		// To write the whole fleet's status for each hook of each member would cost too much.
		save:     func(context.Context, string) error { return nil },
		describe: func([]manifest.Document, []string) {},
		willSync: func(ctx context.Context, at place) bool {
			other, _ := e.namespace(ctx, at.Namespace) // One that cannot be read is not waited for.
			return spec.Sync && at.Name == f.name && other != nil && t.selects(other)
		},
		shares: func(id object.ID) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.shared.Insert(sharedName(id))
		},
	}, t.last.outcome)
	if now := e.claims.rendered(t.place); !now.IsSuperset(before) || (before == nil && t.last.hasApplied()) {
		f.sweepDue.Store(true)
	}
	if err != nil {
		if t.last.version == "" {
			e.wakeFleet(f)
		}
		return 0, err
	}
	e.note(t, namespace, p.outcome)
	if t.done(t.last) {
		e.rest(t.deployment)
	}
	return p.again, nil
}

// note gives a member's outcome to its fleet.
func (e *Engine) note(t *turn, namespace *corev1.Namespace, o outcome) {
	next := member{outcome: o, version: t.version, life: lifeOf(namespace)}
	t.fleet.mu.Lock()
	t.fleet.members[t.Namespace] = next
	t.fleet.mu.Unlock()
	if !reflect.DeepEqual(t.last, next) || t.fleet.sweepDue.Load() {
		e.wakeFleet(t.fleet)
	}
	t.last = next
}

// leave cleans a namespace that is no longer selected. One that is being deleted needs no help.
func (e *Engine) leave(ctx context.Context, t *turn, namespace *corev1.Namespace) error {
	if namespace != nil && namespace.DeletionTimestamp == nil {
		e.open(t.deployment, t.references())
		t.inventory.SetStored(inventory.Stored{Tracked: discovery.ParseGVKs(t.tracked)})
		if _, err := e.removeOwn(ctx, t.deployment, nil, inventory.Teardown); await.Pending(err) {
			return err
		} else if err != nil {
			e.claims.suspend(t.place)
			e.note(t, namespace, outcome{status: v1alpha1.Failed, reason: v1alpha1.ReasonApplyingResources, message: messages.Cut(err.Error(), maxMessage)})
			return nil
		}
	}
	if err := e.discard(ctx, t.place); err != nil {
		return err
	}
	t.fleet.mu.Lock()
	delete(t.fleet.members, t.Namespace)
	t.fleet.mu.Unlock()
	t.last = member{}
	t.fleet.sweepDue.Store(true)
	e.wakeFleet(t.fleet)
	return nil
}

// namespace returns the cache's own copy, or nil if there is none.
func (e *Engine) namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	if err := e.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return namespace, nil
}
