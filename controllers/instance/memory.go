package instance

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// calls are the ways to ask for a pass over an instance.
type calls struct {
	wake func()
	// rally is for news that reaches a whole fleet at once.
	rally func()
	// stir brings a pass only if the view turns out not to be enough.
	stir func()
}

// memory is what the controller keeps about one instance between passes. Losing it costs requests,
// never correctness. Only the instance's own pass touches the fields that are not atomic.
type memory struct {
	key types.NamespacedName
	uid types.UID
	calls
	// since is when this process first saw the instance.
	since     time.Time
	inventory *inventory.Inventory
	ledger    apply.AppliedCache
	sources   *sources.Reader
	// inputs follows the other objects that a pass depends on, such as one that holds a name of ours.
	inputs *watch.Set

	// rollout is set while a staged rollout cares how the instance fares.
	rollout *v2alpha1.RolloutSpec

	// view is nil unless the last pass reached its end, and outdated says that status has yet to show it.
	view     *view
	outdated bool
	verdicts health.Memo
	// values holds the last pass's parameters, if it resolved any and outputs or fields may read them.
	values *outputs.Parameters
	// evaluating is closed when the worker is done with the declared fields.
	evaluating <-chan struct{}
	// held is a finished pass whose status waits for those fields, at most until holdUntil. That time is
	// kept while they are overdue, so that they hold up no later pass.
	held      *pass
	holdUntil time.Time
	// described says that this process has had the fields' outcome at least once.
	described bool

	// woken says that one of the steps' inputs has changed, and stirred that one of the instance's objects
	// or something that only its fields read has.
	woken, stirred atomic.Bool
	// size is how many objects the last pass listed.
	size atomic.Int32
	// version is the instance's resourceVersion as the last pass left it.
	version  string
	failures int
	retryAt  time.Time
	// gone says that teardown is over, though the cache may still show the instance.
	gone bool
}

// recall returns the instance's memory, which a namesake with another UID does not inherit.
func (r *Reconciler) recall(instance *v2alpha1.TemplateInstance) *memory {
	key := client.ObjectKeyFromObject(instance)
	if m := r.lookup(key); m != nil && m.uid == instance.UID {
		return m
	}
	r.forget(key)
	m := r.newMemory(instance, calls{
		wake: func() { r.wake(key, prompt) }, rally: func() { r.wake(key, fleet) }, stir: func() { r.stir(key) },
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memories[key] = m
	return m
}

func (r *Reconciler) newMemory(instance *v2alpha1.TemplateInstance, c calls) *memory {
	key := client.ObjectKeyFromObject(instance)
	m := &memory{key: key, uid: instance.UID, calls: c, since: time.Now()}
	m.inventory = r.Objects.Open(inventory.Owner{Namespace: instance.Namespace, Name: instance.Name, UID: instance.UID}, c.stir)
	m.inputs = r.Watches.NewSet(watch.Subscriber{Key: "inputs/" + key.String(), Enqueue: c.wake, EnqueueBulk: c.rally})
	m.sources = sources.NewReader(r.Watches.NewSet(watch.Subscriber{Key: "sources/" + key.String(), Enqueue: c.wake, EnqueueBulk: c.rally}), r.Kinds)
	return m
}

func (r *Reconciler) lookup(key types.NamespacedName) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.memories[key]
}

func (r *Reconciler) stir(key types.NamespacedName) {
	r.mu.Lock()
	m, queue := r.memories[key], r.queue
	r.mu.Unlock()
	if m != nil {
		m.stirred.Store(true)
		// The pass looks at every object, so the news of an instance with many gathers first.
		pause := time.Duration(m.size.Load()/100) * 10 * time.Millisecond
		queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(prompt), After: pause}, ctrl.Request{NamespacedName: key})
	}
}

func (r *Reconciler) forget(key types.NamespacedName) {
	r.mu.Lock()
	m := r.memories[key]
	delete(r.memories, key)
	delete(r.blocked, key)
	r.mu.Unlock()
	if m != nil {
		r.release(m)
	}
}

func (r *Reconciler) release(m *memory) {
	r.stopFields(m)
	r.Renderers.Withdraw(string(m.uid))
	m.close()
}

func (m *memory) close() {
	m.inventory.Close()
	m.inputs.Close()
	m.sources.Close()
}

// begin reports whether the steps must run. They need not when the cache has yet to show our own last
// write, whose event is then still to come, nor when that write or a change in the status of the
// instance's objects is all that has happened.
func (m *memory) begin(version string) bool {
	if order, err := resourceversion.CompareResourceVersion(version, m.version); (err == nil && order < 0) || m.held != nil || m.gone {
		return false
	}
	due := !m.retryAt.IsZero() && !time.Now().Before(m.retryAt)
	stirred := m.stirred.Swap(false)
	if m.woken.Swap(false) || due || version != m.version {
		return true
	}
	m.outdated = stirred && m.view.advance(m.inventory)
	return stirred && !m.outdated
}

// backOff returns the pause before the next try, which doubles with each failure in a row.
func (m *memory) backOff() time.Duration {
	m.failures++
	return min(await.FirstRetry<<min(m.failures-1, 10), await.LastRetry)
}

func (m *memory) result() ctrl.Result {
	next := m.retryAt
	if m.held != nil {
		next = m.holdUntil
	}
	if next.IsZero() {
		return ctrl.Result{}
	}
	result := ctrl.Result{RequeueAfter: max(time.Until(next), 10*time.Millisecond)}
	if result.RequeueAfter > urgentWithin {
		// The queue keeps the higher of two priorities, so this timer's would pass to any news before it.
		result.Priority = new(fleet)
	}
	return result
}
