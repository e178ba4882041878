package set

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// setState is what the controllers remember of one set. All of it can be worked out again from the cluster.
type setState struct {
	key types.NamespacedName
	uid types.UID

	// Only the set's own reconcile uses these.
	parsed  *instanceset.Set
	members instanceset.Members
	// version is the set's resourceVersion as the last reconcile left it.
	version             string
	writtenAt, resyncAt time.Time
	// settled is the resourceVersion whose status describes parsed and members as they are now, or "".
	settled string
	// uninstall is nil until the set is deleted and the server has been asked why.
	uninstall *bool

	// size is the number of members, and reconciling that of the member reconciles that are running.
	size, reconciling atomic.Int32

	mu   sync.Mutex
	plan *instanceset.Plan
	// changed holds the namespaces whose entry in members is out of date. allChanged stands for all of them.
	changed    sets.Set[string]
	allChanged bool
	// waiting holds the namespaces that were not reconciled for want of a current plan.
	waiting sets.Set[string]
	// writes holds the last write in each namespace. Only that namespace's reconcile uses what it points to.
	writes      map[string]*await.LastWrite
	writeErrors map[string]error
}

func (s *setState) change(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Insert(namespace)
}

func (s *setState) changeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allChanged = true
}

func (s *setState) takeChanged() (changed sets.Set[string], all bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed, all = s.changed, s.allChanged
	s.changed, s.allChanged = sets.Set[string]{}, false
	return changed, all
}

// currentPlan returns nil until a plan has been published.
func (s *setState) currentPlan() *instanceset.Plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.plan
}

// planOrWait returns the plan if there is one and it suffices. Otherwise the namespace is enqueued with the next.
func (s *setState) planOrWait(namespace string, suffices func(*instanceset.Plan) bool) *instanceset.Plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plan != nil && suffices(s.plan) {
		return s.plan
	}
	s.waiting.Insert(namespace)
	return nil
}

// replacePlan returns the plan before this one, and the namespaces that have waited for a new one.
func (s *setState) replacePlan(plan *instanceset.Plan) (last *instanceset.Plan, waiting sets.Set[string]) {
	s.size.Store(int32(len(s.members)))
	s.mu.Lock()
	defer s.mu.Unlock()
	last, waiting = s.plan, s.waiting
	s.plan, s.waiting = plan, sets.Set[string]{}
	return last, waiting
}

func (s *setState) lastWriteIn(namespace string) *await.LastWrite {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writes[namespace] == nil {
		s.writes[namespace] = await.NewLastWrite()
	}
	return s.writes[namespace]
}

func (s *setState) dropLastWrite(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.writes, namespace)
}

// setWriteError notes how a namespace's reconcile has ended, and reports whether the status has to follow.
func (s *setState) setWriteError(namespace string, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	failedBefore := s.writeErrors[namespace] != nil
	if err == nil {
		delete(s.writeErrors, namespace)
	} else {
		s.writeErrors[namespace] = err
	}
	return failedBefore || err != nil
}

// noteWriteErrors hands the errors to the members.
func (s *setState) noteWriteErrors() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for namespace, err := range s.writeErrors {
		if member := s.members[namespace]; member != nil {
			member.WriteErr = err
		}
	}
}

// stateStore holds the state of each set by its name, which is that of its instances too, and then by its namespace.
type stateStore struct {
	mu     sync.Mutex
	byName map[string]map[string]*setState
}

// stateFor starts afresh for a set that was made again.
func (s *stateStore) stateFor(set *v2alpha1.TemplateInstanceSet) *setState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[set.Name] == nil {
		s.byName[set.Name] = map[string]*setState{}
	}
	state := s.byName[set.Name][set.Namespace]
	if state == nil || state.uid != set.UID {
		state = &setState{
			key: client.ObjectKeyFromObject(set), uid: set.UID, changed: sets.Set[string]{}, waiting: sets.Set[string]{},
			writes: map[string]*await.LastWrite{}, writeErrors: map[string]error{},
		}
		s.byName[set.Name][set.Namespace] = state
	}
	return state
}

func (s *stateStore) drop(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byName[key.Name], key.Namespace)
	if len(s.byName[key.Name]) == 0 {
		delete(s.byName, key.Name)
	}
}

func (s *stateStore) named(name string) []*setState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byName[name]))
}

func (s *stateStore) all() (states []*setState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, namesakes := range s.byName {
		states = slices.AppendSeq(states, maps.Values(namesakes))
	}
	return states
}
