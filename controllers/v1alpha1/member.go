package v1alpha1

import (
	"context"
	"errors"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/metrics"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// memberScope is one member's view of its fleet, for one reconcile.
type memberScope struct {
	state *placementState
	fleet *fleet
	spec  fleetSpec
	last  member
	kinds []string
}

// reconcileMember deploys a ClusterTemplateInstance to one namespace, or takes it out of there. Its fleet
// enqueues it for a resync.
func (r *Reconciler) reconcileMember(ctx context.Context, w work) (next, error) {
	at := v1spec.Placement{Kind: v1alpha1.KindClusterInstance, Namespace: w.key.Namespace, Name: w.key.Name}
	instance := &v1alpha1.ClusterTemplateInstance{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: at.Name}, instance, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) || instance.DeletionTimestamp != nil {
		return next{}, r.forgetPlacement(ctx, at)
	}
	if err != nil {
		return next{}, err
	}
	f := r.fleet(at.Name)
	if f == nil || f.uid != instance.UID {
		return next{}, await.For(await.Controller, "the first reconcile of the ClusterTemplateInstance")
	}
	defer f.beginMember(at.Namespace)()
	f.mu.Lock()
	m := &memberScope{fleet: f, spec: f.spec, last: f.members[at.Namespace], kinds: sets.List(f.tracked)}
	f.mu.Unlock()
	if m.spec.selector == nil || m.spec.instance.Generation != instance.Generation {
		// The fleet enqueues its members when it takes in a new spec.
		return next{}, nil
	}
	namespace, err := r.namespace(ctx, at.Namespace)
	if err == nil {
		m.state, err = r.stateFor(ctx, at, f.uid)
	}
	var n next
	switch {
	case err != nil:
	case namespace != nil && m.last.namespaceUID != "" && m.last.namespaceUID != shortUID(namespace):
		// It was deleted and made again unseen, so the next reconcile takes it for the new one that it is.
		n.retryAfter, err = time.Millisecond, r.removeMember(ctx, m, nil)
	case namespace == nil || !m.spec.selects(namespace):
		err = r.removeMember(ctx, m, namespace)
	default:
		n.retryAfter, err = r.deployMember(ctx, m, namespace, w.resume)
	}
	n.retry = m.last.status != v1alpha1.Deployed && m.last.message != ""
	n.failed = m.last.status == v1alpha1.Failed
	return n, err
}

func (r *Reconciler) deployMember(ctx context.Context, m *memberScope, namespace *corev1.Namespace, resume func()) (time.Duration, error) {
	if m.spec.done(m.last) {
		r.makeIdle(m.state)
		return 0, nil
	}
	f, spec, before := m.fleet, &m.spec.instance.Spec, r.claims.rendered(m.state.at)
	s, err := r.deploy(ctx, m.state, request{
		instance: m.spec.instance, templateName: spec.Template, parameters: spec.Parameters, sync: spec.Sync,
		namespace: namespace, kinds: m.kinds, blank: f.blank, resume: resume,
		saveKinds: func(ctx context.Context, kinds []string) error { return r.trackInFleet(ctx, f, kinds) },
		// To write the whole fleet's status for each hook of each member would cost too much.
		saveReceipt: func(context.Context, string) error { return nil },
		rendered:    func(*engine.Desired) {},
		claimed:     func(ids sets.Set[object.ID]) error { return f.awaitSweep(namespace.Name, ids, resume) },
		willSync: func(ctx context.Context, at v1spec.Placement) bool {
			other, _ := r.namespace(ctx, at.Namespace) // One that cannot be read is not waited for.
			return spec.Sync && at.Name == f.name && other != nil && m.spec.selects(other)
		},
		shares: func(id object.ID) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.shared.Insert(sharedName(id))
		},
	}, m.last.outcome)
	if now := r.claims.rendered(m.state.at); !now.IsSuperset(before) || (before == nil && m.last.hasApplied()) {
		f.sweepDue.Store(true)
	}
	if err != nil {
		if m.last.version == "" {
			r.enqueueFleet(f)
		}
		return 0, err
	}
	r.setOutcome(m, namespace, s.outcome)
	if m.spec.done(m.last) {
		r.makeIdle(m.state)
	}
	return s.retryAfter, nil
}

// setOutcome gives a member's outcome to its fleet.
func (r *Reconciler) setOutcome(m *memberScope, namespace *corev1.Namespace, o outcome) {
	updated := member{outcome: o, version: m.spec.version, namespaceUID: shortUID(namespace)}
	m.fleet.mu.Lock()
	m.fleet.members[namespace.Name] = updated
	m.fleet.mu.Unlock()
	if !reflect.DeepEqual(m.last, updated) || m.fleet.sweepDue.Load() {
		r.enqueueFleet(m.fleet)
	}
	m.last = updated
}

// removeMember cleans a namespace that is no longer selected. One that is being deleted needs no help.
func (r *Reconciler) removeMember(ctx context.Context, m *memberScope, namespace *corev1.Namespace) error {
	at := m.state.at
	if namespace != nil && namespace.DeletionTimestamp == nil {
		r.open(m.state, m.spec.references())
		stored := engine.State{Kinds: m.kinds}
		m.state.engine.Load(stored)
		err := r.Engine.Teardown(ctx, m.state.engine, stored, engine.TeardownOptions{Spare: r.spare(at)}).Err
		if errors.As(err, new(*engine.Failure)) {
			r.claims.suspend(at)
			metrics.Failed(memberController, v1alpha1.ReasonApplyingResources)
			r.setOutcome(m, namespace, outcome{status: v1alpha1.Failed, reason: v1alpha1.ReasonApplyingResources, message: messages.Cut(err.Error(), maxMessage)})
			return nil
		}
		if err != nil {
			return err
		}
	}
	if err := r.forgetPlacement(ctx, at); err != nil {
		return err
	}
	m.fleet.mu.Lock()
	delete(m.fleet.members, at.Namespace)
	m.fleet.mu.Unlock()
	m.last = member{}
	m.fleet.sweepDue.Store(true)
	r.enqueueFleet(m.fleet)
	return nil
}
