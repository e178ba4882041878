package instance

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/sources"
	"github.com/templateoperator/template-operator/pkg/watch"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = time.Minute
)

// memory is what the controller keeps about one instance between passes. Losing it costs requests,
// never correctness. Only the instance's own pass touches the fields that are not atomic.
type memory struct {
	uid       types.UID
	wake      func()
	inventory *inventory.Inventory
	ledger    apply.Ledger
	sources   *sources.Reader
	// inputs follows the other objects that a pass depends on, such as one that holds a name of ours.
	inputs *watch.Set

	// woken says that something other than the instance itself has changed.
	woken atomic.Bool
	// blocked says that the last pass could not apply everything, so a new kind, namespace or
	// guard may help.
	blocked atomic.Bool
	// version is the instance's resourceVersion as the last pass left it.
	version  string
	failures int
	retryAt  time.Time
}

// recall returns the instance's memory, which a namesake with another UID does not inherit.
func (r *Reconciler) recall(instance *v2alpha1.TemplateInstance) *memory {
	key := client.ObjectKeyFromObject(instance)
	if m := r.lookup(key); m != nil && m.uid == instance.UID {
		return m
	}
	r.forget(key)
	owner := inventory.Owner{Namespace: instance.Namespace, Name: instance.Name, UID: instance.UID}
	m := &memory{uid: instance.UID, wake: func() { r.wake(key, prompt) }}
	m.inventory = r.Objects.Open(owner, m.wake)
	m.inputs = r.Watches.NewSet(watch.Subscriber{Key: "inputs/" + key.String(), Wake: m.wake})
	m.sources = sources.NewReader(r.Watches.NewSet(watch.Subscriber{Key: "sources/" + key.String(), Wake: m.wake}), r.Kinds)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.memories[key] = m
	return m
}

func (r *Reconciler) lookup(key types.NamespacedName) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.memories[key]
}

func (r *Reconciler) forget(key types.NamespacedName) {
	r.mu.Lock()
	m := r.memories[key]
	delete(r.memories, key)
	r.mu.Unlock()
	if m != nil {
		m.close()
	}
}

func (m *memory) close() {
	m.inventory.Close()
	m.inputs.Close()
	m.sources.Close()
}

// begin reports whether a pass is called for. It is not when the cache has yet to show our own last
// write, whose event is then still to come, nor when that write is all that has happened.
func (m *memory) begin(version string) bool {
	if order, err := resourceversion.CompareResourceVersion(version, m.version); err == nil && order < 0 {
		return false
	}
	due := !m.retryAt.IsZero() && !time.Now().Before(m.retryAt)
	return m.woken.Swap(false) || due || version != m.version
}

// backOff returns the pause before the next try, which doubles with each failure in a row.
func (m *memory) backOff() time.Duration {
	m.failures++
	return min(firstRetry<<min(m.failures-1, 10), lastRetry)
}

func (m *memory) result() ctrl.Result {
	if m.retryAt.IsZero() {
		return ctrl.Result{}
	}
	return ctrl.Result{RequeueAfter: max(time.Until(m.retryAt), 10*time.Millisecond)}
}
