package v1alpha1

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/metrics"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxFleetStatus is the size that the mapped maps may bring a status to. etcd takes 1.5 MiB.
const maxFleetStatus = 1 << 20

// trackInFleet returns once the kinds are in status. Of several members with the same, the first writes.
func (r *Reconciler) trackInFleet(ctx context.Context, f *fleet, kinds []string) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.mu.Lock()
	tracked, ahead, instance := f.tracked.Union(sets.New(kinds...)), *f.status, f.spec.instance
	f.mu.Unlock()
	ahead.TrackedGVKs = sets.List(tracked)
	if err := r.storeFleet(ctx, f, instance, &ahead); err != nil {
		return err
	}
	f.mu.Lock()
	f.tracked = tracked
	f.mu.Unlock()
	f.sweepDue.Store(true)
	return nil
}

// writeFleetStatus writes the members' outcomes, if they have changed.
func (r *Reconciler) writeFleetStatus(ctx context.Context, f *fleet, selected sets.Set[string], problem *v1spec.Error) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	spec, members := f.current()
	f.mu.Lock()
	status := &v1alpha1.ClusterTemplateInstanceStatus{
		ObservedGeneration: f.status.ObservedGeneration,
		Conditions:         slices.Clone(f.status.Conditions), NamespaceCount: int32(selected.Len()),
		TrackedGVKs: sets.List(f.tracked), SharedObjects: sets.List(f.shared),
	}
	f.mu.Unlock()
	if problem == nil && f.sweepErr != nil {
		problem = &v1spec.Error{Reason: v1alpha1.ReasonApplyingResources, Err: f.sweepErr}
	}
	if problem != nil {
		metrics.Failed(fleetController, problem.Reason)
	}
	describeReady(status, spec, members, selected, problem)
	describeMembers(status, members)
	fitFleet(spec.instance, status)
	return r.storeFleet(ctx, f, spec.instance, status)
}

// storeFleet needs f.writing.
func (r *Reconciler) storeFleet(ctx context.Context, f *fleet, instance *v1alpha1.ClusterTemplateInstance, updated *v1alpha1.ClusterTemplateInstanceStatus) error {
	if !f.statusInDoubt && equality.Semantic.DeepEqual(updated, f.status) {
		return nil
	}
	err := r.writeStatus(ctx, v1alpha1.KindClusterInstance, instance, object.Encode(updated))
	f.statusInDoubt = err != nil
	if err == nil {
		status.LogChanges(ctx, f.status.Conditions, updated.Conditions)
		f.status = updated
	}
	return err
}

// describeReady leaves the condition as it is while members catch up with a new spec, so that neither
// a restart nor an edit that changes nothing makes it flicker.
func describeReady(into *v1alpha1.ClusterTemplateInstanceStatus, spec fleetSpec, members map[string]member, selected sets.Set[string], problem *v1spec.Error) {
	conditions := status.Conditions{List: &into.Conditions, Generation: spec.instance.Generation}
	var failures []string
	reason, pending, behind := "", 0, false
	for _, name := range sets.List(selected.Union(sets.KeySet(members))) {
		switch m, isMember := members[name]; {
		case !isMember:
			pending++
		case m.version != spec.version && (!spec.done(m) || !selected.Has(name)):
			behind = true
		case m.status == v1alpha1.Failed:
			failures = append(failures, name+": "+messages.Cut(m.message, 1024))
			reason = cmp.Or(reason, m.reason)
		case m.status == "" || !selected.Has(name):
			pending++
		}
	}
	switch {
	case problem != nil:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, problem.Reason, problem.Error())
	case behind && pending == 0:
		return
	case len(failures) > 0 && !behind:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, reason,
			fmt.Sprintf("%s failed:\n%s", messages.Count(len(failures), "namespace"), messages.List(failures, "\n")))
	case pending > 0:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonDeploying, "some namespaces are still being deployed to or cleaned")
	default:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonDeployed, "every matching namespace is deployed to")
	}
	into.ObservedGeneration = spec.instance.Generation
}

func describeMembers(status *v1alpha1.ClusterTemplateInstanceStatus, members map[string]member) {
	names := slices.Sorted(maps.Keys(members))
	status.DeployedNamespaces = make(map[string]v1alpha1.NamespaceState, len(names))
	for _, name := range names {
		status.DeployedNamespaces[name] = v1alpha1.NamespaceState{Status: members[name].status}
		status.Receipts = append(status.Receipts, members[name].namespaceUID+";"+members[name].receipt)
	}
	isDeployed := func(name string) bool { return members[name].status == v1alpha1.Deployed }
	failuresFirst := slices.Concat(slices.DeleteFunc(slices.Clone(names), isDeployed),
		slices.DeleteFunc(names, func(name string) bool { return !isDeployed(name) }))

	bytesLeft := maxFleetStatus - len(object.Encode(status))
	status.MappedSecrets, status.MappedConfigMaps = map[string]v1alpha1.MappingStates{}, map[string]v1alpha1.MappingStates{}
	for _, name := range failuresFirst {
		add := func(to map[string]v1alpha1.MappingStates, states v1alpha1.MappingStates) {
			if len(states) == 0 {
				return
			}
			bytesLeft -= len(`"":,`) + len(name) + len(object.Encode(states))
			if bytesLeft >= 0 {
				to[name] = states
			}
		}
		add(status.MappedSecrets, members[name].secrets)
		add(status.MappedConfigMaps, members[name].configMaps)
	}
}
