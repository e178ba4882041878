package instance

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// instanceState is what the controller keeps about one instance between reconciles. Losing it costs
// requests, and never correctness. Only the instance's own reconcile touches the fields that are not atomic.
type instanceState struct {
	key       types.NamespacedName
	uid       types.UID
	firstSeen time.Time

	engine   *engine.Instance
	resolver *v2spec.Resolver
	// rollout is set while a staged rollout depends on how the instance fares.
	rollout *standing
	trial   *trial
	// templateGeneration is that of the Template from which the status was last written.
	templateGeneration int64
	// noticedAt is when a source first reported a change that has yet to be acted on.
	noticedAt atomic.Pointer[time.Time]
	// namespaceReads is what the last reconcile read of the namespace. It is nil while that is not known.
	namespaceReads atomic.Pointer[reads.Set]
	// statusReadsNamespace says that an output or a status field has read the namespace.
	statusReadsNamespace atomic.Bool

	schedule
	observation
}

// stateStore holds the instanceStates, and the queue that they are reconciled from.
type stateStore struct {
	mu    sync.Mutex
	queue priorityqueue.PriorityQueue[ctrl.Request]
	byKey map[types.NamespacedName]*instanceState
	// blocked holds the instances that could not apply everything, with the namespaces that they render into.
	blocked map[types.NamespacedName]sets.Set[string]
	// lacking holds the instances with a wrong templateRef, with the name that they ask for. The cache may not show
	// that in their status yet.
	lacking map[types.NamespacedName]string
}

func (st *stateStore) start(queue priorityqueue.PriorityQueue[ctrl.Request]) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.queue, st.byKey, st.blocked = queue, map[types.NamespacedName]*instanceState{}, map[types.NamespacedName]sets.Set[string]{}
	st.lacking = map[types.NamespacedName]string{}
}

func (st *stateStore) get(key types.NamespacedName) *instanceState {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.byKey[key]
}

// stateFor returns the instance's state, which another instance of the same name does not inherit.
func (r *Reconciler) stateFor(instance *v2alpha1.TemplateInstance) *instanceState {
	key := client.ObjectKeyFromObject(instance)
	if state := r.states.get(key); state != nil && state.uid == instance.UID {
		return state
	}
	r.dropState(key)
	state := &instanceState{key: key, uid: instance.UID, firstSeen: time.Now()}
	state.engine = v2spec.Open(r.Engine, instance, state.enqueueStatusRefresh)
	state.resolver = r.Inputs.NewResolver(key, state.noticing(state.enqueueForInput), state.noticing(state.enqueueBulkForInput))

	r.states.mu.Lock()
	defer r.states.mu.Unlock()
	state.queue, r.states.byKey[key] = r.states.queue, state
	return state
}

func (r *Reconciler) dropState(key types.NamespacedName) {
	r.states.mu.Lock()
	state := r.states.byKey[key]
	delete(r.states.byKey, key)
	delete(r.states.blocked, key)
	delete(r.states.lacking, key)
	r.states.mu.Unlock()
	if state != nil {
		r.closeState(state)
	}
}

// closeState ends all that runs on an instance's behalf.
func (r *Reconciler) closeState(state *instanceState) {
	r.backoff.Forget(ctrl.Request{NamespacedName: state.key})
	r.stopFields(state)
	r.loops.Forget(state.key)
	r.nesting.forget(state.key)
	state.engine.Close()
	state.resolver.Close()
	state.dropTrial()
}

// enqueue asks for a reconcile of an instance. One without a state has its first reconcile still to come.
func (st *stateStore) enqueue(key types.NamespacedName, cause trigger, priority int) {
	if state := st.get(key); state != nil {
		state.enqueue(cause, priority)
	}
}

// setBlocked notes the namespaces of an instance that a change in the cluster may unblock, or with nil
// that it is not blocked.
func (st *stateStore) setBlocked(key types.NamespacedName, namespaces sets.Set[string]) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if namespaces == nil {
		delete(st.blocked, key)
	} else {
		st.blocked[key] = namespaces
	}
}

// enqueueBlocked enqueues the blocked instances that render into a namespace or, for "", all of them.
func (st *stateStore) enqueueBlocked(namespace string, cause trigger) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for key, namespaces := range st.blocked {
		if namespace == "" || namespaces.Has(namespace) {
			st.byKey[key].enqueue(cause, await.PriorityBulk)
		}
	}
}
