package instance

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// noteBlocked records whether a pass left something unapplied that a change in the cluster may set free.
func (r *Reconciler) noteBlocked(p *pass, failed *failure) {
	var namespaces sets.Set[string]
	if (failed != nil && failed.retry) || p.awaitsKinds || slices.ContainsFunc(p.objects, skippedForNamespace) {
		namespaces = sets.Set[string]{}
		for _, o := range slices.Concat(p.objects, p.dueHooks()) {
			namespaces.Insert(o.ID.Namespace)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blocked[p.key] = namespaces; namespaces == nil {
		delete(r.blocked, p.key)
	}
}

// wakeBlocked follows a change in the cluster's kinds or in the guard.
func (r *Reconciler) wakeBlocked() {
	r.wakeBlockedIf(func(sets.Set[string]) bool { return true })
}

// wakeBlockedOn follows a namespace that has come, or begun to go.
func (r *Reconciler) wakeBlockedOn(namespace string) {
	r.wakeBlockedIf(func(namespaces sets.Set[string]) bool { return namespaces.Has(namespace) })
}

func (r *Reconciler) wakeBlockedIf(concerned func(namespaces sets.Set[string]) bool) {
	r.mu.Lock()
	var keys []types.NamespacedName
	for key, namespaces := range r.blocked {
		if concerned(namespaces) {
			keys = append(keys, key)
		}
	}
	r.mu.Unlock()
	for _, key := range keys {
		r.wake(key, fleet)
	}
}
