package v1alpha1

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

// fleet is what is kept about a ClusterTemplateInstance. Each of its members, one for each namespace,
// is reconciled on its own; the fleet's reconcile only enqueues them, sweeps up after them and writes status.
type fleet struct {
	name string
	uid  types.UID
	// blank says that status named no kind when the fleet was first seen, so it is new or has lost its status.
	blank bool
	// inventory sees the objects of every member, and keeps the watches open for the next to join.
	inventory *inventory.Inventory
	sweepDue  atomic.Bool
	// sweepErr is why the last sweep left something behind.
	sweepErr error
	resyncAt time.Time
	// writing is held from the making of a status until it is stored.
	writing sync.Mutex
	// statusInDoubt says that the last write of status failed, so the server may hold that one instead. It needs writing.
	statusInDoubt bool

	mu     sync.Mutex
	spec   fleetSpec
	status *v1alpha1.ClusterTemplateInstanceStatus
	// members holds each namespace that has been deployed to, or that failed.
	members map[string]member
	tracked sets.Set[string]
	shared  sets.Set[string]
	// reconciling holds the namespaces whose reconcile is running, and reconciles counts those that have begun.
	reconciling sets.Set[string]
	reconciles  int
	// sweeping holds the objects that the sweep is removing, and afterSweep enqueues the members that wait for that.
	sweeping   sets.Set[object.ID]
	afterSweep map[string]func()
}

// fleetSpec is the instance as the fleet's reconcile last read it, from which the members work.
type fleetSpec struct {
	instance *v1alpha1.ClusterTemplateInstance
	// selector is nil if it is invalid.
	selector labels.Selector
	// version changes with the instance's spec and with its Template.
	version string
}

type member struct {
	outcome
	// version is that of the spec that led to the outcome.
	version string
	// namespaceUID tells the namespace from a later one of the same name. It is empty if that is not known.
	namespaceUID string
}

// shortUID returns the start of a UID, since one status may hold thousands.
func shortUID(namespace client.Object) string {
	start, _, _ := strings.Cut(string(namespace.GetUID()), "-")
	return start
}

// hasApplied reports whether the member may have objects. Stakater's operator leaves no receipt.
func (m member) hasApplied() bool { return m.receipt != "" || m.status == v1alpha1.Deployed }

func (spec fleetSpec) selects(namespace client.Object) bool {
	return spec.selector != nil && namespace.GetDeletionTimestamp() == nil && spec.selector.Matches(labels.Set(namespace.GetLabels()))
}

// done reports whether a member has all that it will ever get.
func (spec fleetSpec) done(m member) bool {
	return !spec.instance.Spec.Sync && m.status == v1alpha1.Deployed
}

func (spec fleetSpec) references() inventory.References {
	owner := controllerReference(v1alpha1.KindClusterInstance, spec.instance)
	return inventory.References{Namespaced: owner, Cluster: owner}
}

func (f *fleet) placement(namespace string) v1spec.Placement {
	return v1spec.Placement{Kind: v1alpha1.KindClusterInstance, Namespace: namespace, Name: f.name}
}

func (f *fleet) current() (fleetSpec, map[string]member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.spec, maps.Clone(f.members)
}

func (r *Reconciler) fleet(name string) *fleet {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fleets[name]
}

// enqueueFleet lets its members' outcomes gather for a moment, and for longer the larger the status that
// will carry them.
func (r *Reconciler) enqueueFleet(f *fleet) {
	f.mu.Lock()
	delay := 100*time.Millisecond + time.Duration(len(f.members))*400*time.Microsecond
	f.mu.Unlock()
	r.fleetQueue.enqueueAfter(types.NamespacedName{Name: f.name}, await.PriorityNormal, delay, "one of its namespaces or objects changed")
}

func (r *Reconciler) reconcileFleet(ctx context.Context, w work) (next, error) {
	instance := &v1alpha1.ClusterTemplateInstance{}
	err := r.Client.Get(ctx, w.key, instance, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return next{}, err
	}
	gone := err != nil || instance.DeletionTimestamp != nil
	f := r.fleet(w.key.Name)
	if f != nil && (gone || f.uid != instance.UID) {
		r.dropState(f)
		f = nil
	}
	if gone {
		return next{}, nil
	}

	spec, problem := r.readSpec(ctx, instance)
	if f == nil {
		f = r.loadState(spec)
	}
	selected, err := r.updateSpec(ctx, f, spec)
	if err != nil {
		return next{}, err
	}
	// A resync leaves sweepDue alone, since each member that saw it set would enqueue the fleet again.
	resync := !time.Now().Before(f.resyncAt)
	if resync {
		f.resyncAt = time.Now().Add(await.Jitter(r.ResyncInterval))
		r.enqueueMembers(f, selected, await.PriorityResync, "")
	}
	pending := false
	if spec.selector != nil && (f.sweepDue.Swap(false) || resync) {
		err := r.sweep(ctx, f, selected)
		pending = await.Pending(err)
		if !pending {
			f.sweepErr = err
		}
		if err != nil {
			f.sweepDue.Store(true)
		}
	}
	n := next{retry: pending || f.sweepErr != nil, failed: f.sweepErr != nil, resyncAfter: max(time.Until(f.resyncAt), time.Millisecond)}
	return n, r.writeFleetStatus(ctx, f, selected, problem)
}

// readSpec also returns what is wrong with the instance as a whole, if anything is.
func (r *Reconciler) readSpec(ctx context.Context, instance *v1alpha1.ClusterTemplateInstance) (fleetSpec, *v1spec.Error) {
	spec := fleetSpec{instance: instance, version: fmt.Sprint(instance.Generation)}
	var problem *v1spec.Error
	if template, err := r.template(ctx, instance.Spec.Template); err == nil {
		spec.version = fmt.Sprintf("%d/%s/%d", instance.Generation, template.UID, template.Generation)
	} else {
		errors.As(err, &problem)
	}
	var err error
	if spec.selector, err = metav1.LabelSelectorAsSelector(&instance.Spec.Selector); err != nil {
		spec.selector, problem = nil, &v1spec.Error{
			Reason: v1alpha1.ReasonInvalidSelector, Err: fmt.Errorf("spec.selector: %w; nothing is deployed or removed until it is corrected", err),
		}
	}
	return spec, problem
}

// loadState makes a fleet from what its status remembers.
func (r *Reconciler) loadState(spec fleetSpec) *fleet {
	status := &spec.instance.Status
	f := &fleet{
		blank: len(spec.instance.Status.TrackedGVKs) == 0,
		name:  spec.instance.Name, uid: spec.instance.UID, status: status, members: map[string]member{},
		spec:     fleetSpec{instance: spec.instance},
		resyncAt: time.Now().Add(await.Jitter(r.ResyncInterval)),
		tracked:  sets.New(status.TrackedGVKs...), shared: sets.New(status.SharedObjects...),
		reconciling: sets.Set[string]{}, afterSweep: map[string]func(){},
	}
	for i, name := range slices.Sorted(maps.Keys(status.DeployedNamespaces)) {
		o := outcome{status: status.DeployedNamespaces[name].Status, secrets: status.MappedSecrets[name], configMaps: status.MappedConfigMaps[name]}
		m := member{outcome: o}
		if len(status.Receipts) == len(status.DeployedNamespaces) {
			m.namespaceUID, m.receipt, _ = strings.Cut(status.Receipts[i], ";")
		}
		f.members[name] = m
	}
	f.sweepDue.Store(true)
	f.inventory = r.Engine.Objects.Open(inventory.Owner{Name: f.name, UID: f.uid, References: new(spec.references())}, func() {
		if f.sweepDue.Load() {
			r.enqueueFleet(f)
		}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fleets[f.name] = f
	return f
}

// updateSpec returns the selected namespaces, and enqueues every member if the spec is new.
func (r *Reconciler) updateSpec(ctx context.Context, f *fleet, spec fleetSpec) (sets.Set[string], error) {
	// The spec comes first, so that a namespace that the list misses is caught by its own event.
	f.mu.Lock()
	changed := f.spec.version != spec.version
	f.spec = spec
	f.mu.Unlock()
	all := &corev1.NamespaceList{}
	if err := r.Client.List(ctx, all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	selected := sets.Set[string]{}
	for i := range all.Items {
		if spec.selects(&all.Items[i]) {
			selected.Insert(all.Items[i].Name)
		}
	}
	if changed {
		r.enqueueMembers(f, selected, await.PriorityBulk, "the instance or its Template changed")
	}
	return selected, nil
}

// dropState has each member forget itself. The garbage collector removes their objects.
func (r *Reconciler) dropState(f *fleet) {
	r.mu.Lock()
	delete(r.fleets, f.name)
	r.mu.Unlock()
	f.inventory.Close()
	r.enqueueMembers(f, nil, await.PriorityBulk, "the instance was deleted")
}

// enqueueMembers enqueues the members in these namespaces, and all that the fleet already has.
func (r *Reconciler) enqueueMembers(f *fleet, namespaces sets.Set[string], priority int, trigger string) {
	_, members := f.current()
	all := sets.KeySet(members).Union(namespaces)
	r.mu.Lock()
	for at := range r.placements {
		if at == f.placement(at.Namespace) {
			all.Insert(at.Namespace)
		}
	}
	r.mu.Unlock()
	for _, namespace := range sets.List(all) {
		r.memberQueue.enqueueEdit(f.placement(namespace).Key(), priority, trigger)
	}
}
