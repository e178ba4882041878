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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

// fleet is what is kept about a ClusterTemplateInstance. Each of its members, one for each namespace,
// has passes of its own; the fleet's pass only wakes them, sweeps up after them and writes status.
type fleet struct {
	name string
	uid  types.UID
	// inventory sees the objects of every member, and keeps the watches open for the next to join.
	inventory *inventory.Inventory
	sweepDue  atomic.Bool
	// sweepErr is why the last sweep left something behind.
	sweepErr error
	// deploying is held for reading by each member's pass, and for writing by the sweep.
	deploying sync.RWMutex
	// writing is held from the making of a status until it is stored.
	writing sync.Mutex

	mu     sync.Mutex
	brief  brief
	status *v1alpha1.ClusterTemplateInstanceStatus
	// members holds each namespace that has been deployed to, or that failed.
	members map[string]member
	tracked sets.Set[string]
	shared  sets.Set[string]
}

// brief is the instance as the fleet's pass last read it, from which the members work.
type brief struct {
	instance *v1alpha1.ClusterTemplateInstance
	// selector is nil if it is invalid.
	selector labels.Selector
	// version changes with the instance's spec and with its Template.
	version string
}

type member struct {
	outcome
	// version is that of the brief that led to the outcome.
	version string
	// life tells the namespace from a later one of the same name. It is empty if that is not known.
	life string
}

// lifeOf is short, since one status may hold thousands.
func lifeOf(namespace client.Object) string {
	life, _, _ := strings.Cut(string(namespace.GetUID()), "-")
	return life
}

// hasApplied reports whether the member may have objects. The vendor's operator leaves no receipt.
func (m member) hasApplied() bool { return m.receipt != "" || m.status == v1alpha1.Deployed }

func (b brief) selects(namespace client.Object) bool {
	return b.selector != nil && namespace.GetDeletionTimestamp() == nil && b.selector.Matches(labels.Set(namespace.GetLabels()))
}

// done reports whether a member has all that it will ever get.
func (b brief) done(m member) bool { return !b.instance.Spec.Sync && m.status == v1alpha1.Deployed }

func (b brief) references() inventory.References {
	owner := controllerReference(v1alpha1.KindClusterInstance, b.instance)
	return inventory.References{Namespaced: owner, Cluster: owner}
}

func (f *fleet) place(namespace string) place {
	return place{v1alpha1.KindClusterInstance, types.NamespacedName{Namespace: namespace, Name: f.name}}
}

func (f *fleet) current() (brief, map[string]member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.brief, maps.Clone(f.members)
}

func (e *Engine) fleet(name string) *fleet {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.fleets[name]
}

// wakeFleet lets news gather for a moment, and for longer the larger the status that will carry it.
func (e *Engine) wakeFleet(f *fleet) {
	f.mu.Lock()
	pause := 100*time.Millisecond + time.Duration(len(f.members))*400*time.Microsecond
	f.mu.Unlock()
	e.fleetQueue.add(types.NamespacedName{Name: f.name}, prompt, pause)
}

func (e *Engine) reconcileFleet(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	at, instance := place{v1alpha1.KindClusterInstance, request.NamespacedName}, &v1alpha1.ClusterTemplateInstance{}
	err := e.Client.Get(ctx, at.NamespacedName, instance, client.UnsafeDisableDeepCopy)
	if err != nil && !apierrors.IsNotFound(err) {
		return e.next(ctx, at, err, false, 0), nil
	}
	gone := err != nil || instance.DeletionTimestamp != nil
	f := e.fleet(at.Name)
	if f != nil && (gone || f.uid != instance.UID) {
		e.disband(f)
		f = nil
	}
	if gone {
		return e.next(ctx, at, nil, false, 0), nil
	}
	b, problem := e.readBrief(ctx, instance)
	if f == nil {
		f = e.muster(b)
	}
	selected, err := e.rebrief(ctx, f, b)
	if err != nil {
		return e.next(ctx, at, err, false, 0), nil
	}
	pending := false
	if b.selector != nil && f.sweepDue.Swap(false) {
		err := e.sweep(ctx, f, selected)
		if pending = await.Pending(err); !pending {
			f.sweepErr = err
		}
		if err != nil {
			f.sweepDue.Store(true)
		}
	}
	return e.next(ctx, at, e.reportFleet(ctx, f, selected, problem), pending || f.sweepErr != nil, 0), nil
}

// readBrief also returns what is wrong with the instance as a whole, if anything is.
func (e *Engine) readBrief(ctx context.Context, instance *v1alpha1.ClusterTemplateInstance) (brief, *v1spec.Error) {
	b := brief{instance: instance, version: fmt.Sprint(instance.Generation)}
	var problem *v1spec.Error
	if template, err := e.template(ctx, instance.Spec.Template); err == nil {
		b.version = fmt.Sprintf("%d/%s/%d", instance.Generation, template.UID, template.Generation)
	} else {
		errors.As(err, &problem)
	}
	var err error
	if b.selector, err = metav1.LabelSelectorAsSelector(&instance.Spec.Selector); err != nil {
		b.selector, problem = nil, &v1spec.Error{
			Reason: v1alpha1.ReasonInvalidSelector, Err: fmt.Errorf("spec.selector: %w; nothing is deployed or removed until it is corrected", err),
		}
	}
	return b, problem
}

// muster makes a fleet from what its status remembers.
func (e *Engine) muster(b brief) *fleet {
	status := &b.instance.Status
	f := &fleet{
		name: b.instance.Name, uid: b.instance.UID, status: status, members: map[string]member{},
		brief:   brief{instance: b.instance},
		tracked: sets.New(status.TrackedGVKs...), shared: sets.New(status.SharedObjects...),
	}
	for i, name := range slices.Sorted(maps.Keys(status.DeployedNamespaces)) {
		o := outcome{status: status.DeployedNamespaces[name].Status, secrets: status.MappedSecrets[name], configMaps: status.MappedConfigMaps[name]}
		m := member{outcome: o}
		if len(status.Receipts) == len(status.DeployedNamespaces) {
			m.life, m.receipt, _ = strings.Cut(status.Receipts[i], ";")
		}
		f.members[name] = m
	}
	f.sweepDue.Store(true)
	f.inventory = e.Objects.Open(inventory.Owner{Name: f.name, UID: f.uid, References: new(b.references())}, func() {
		if f.sweepDue.Load() {
			e.wakeFleet(f)
		}
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fleets[f.name] = f
	return f
}

// rebrief returns the selected namespaces, and wakes every member if the brief is new.
func (e *Engine) rebrief(ctx context.Context, f *fleet, b brief) (sets.Set[string], error) {
	// The brief comes first, so that a namespace that the list misses is caught by its own event.
	f.mu.Lock()
	changed := f.brief.version != b.version
	f.brief = b
	f.mu.Unlock()
	all := &corev1.NamespaceList{}
	if err := e.Client.List(ctx, all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	selected := sets.Set[string]{}
	for i := range all.Items {
		if b.selects(&all.Items[i]) {
			selected.Insert(all.Items[i].Name)
		}
	}
	if changed {
		e.wakeMembers(f, selected)
	}
	return selected, nil
}

// disband has each member forget itself. The garbage collector removes their objects.
func (e *Engine) disband(f *fleet) {
	e.mu.Lock()
	delete(e.fleets, f.name)
	e.mu.Unlock()
	f.inventory.Close()
	e.wakeMembers(f, nil)
}

// wakeMembers wakes the members in these namespaces, and in all that the fleet has begun on.
func (e *Engine) wakeMembers(f *fleet, namespaces sets.Set[string]) {
	_, members := f.current()
	all := sets.KeySet(members).Union(namespaces)
	e.mu.Lock()
	for at := range e.deployments {
		if at == f.place(at.Namespace) {
			all.Insert(at.Namespace)
		}
	}
	e.mu.Unlock()
	for _, namespace := range sets.List(all) {
		e.memberQueue.add(f.place(namespace).NamespacedName, bulk, 0)
	}
}
