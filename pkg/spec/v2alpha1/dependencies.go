package v2alpha1

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// FindInstance returns the instance of this name in one namespace, or nil.
type FindInstance func(name string) (*v2alpha1.TemplateInstance, error)

// InstancesIn finds instances with a client. They may be a cache's own: do not change them.
func InstancesIn(ctx context.Context, reader client.Reader, namespace string) FindInstance {
	return func(name string) (*v2alpha1.TemplateInstance, error) {
		instance := &v2alpha1.TemplateInstance{}
		if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, instance, client.UnsafeDisableDeepCopy); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return instance, nil
	}
}

// Dependencies returns the names that an instance still has to wait for. A tenant writes them, so they count only
// until the instance has begun to apply: from then on they could keep its objects from being repaired.
func Dependencies(instance *v2alpha1.TemplateInstance) []string {
	if stored := &instance.Status; len(stored.TrackedGVKs) > 0 || stored.ResolvedTemplateRef != nil || stored.FirstAppliedAt != nil {
		return nil
	}
	var names []string
	for _, dependency := range instance.Spec.DependsOn {
		names = append(names, dependency.Name)
	}
	return names
}

// AwaitDependencies returns a *Failure unless the instance may go on to its parameters.
func AwaitDependencies(instance *v2alpha1.TemplateInstance, inv *inventory.Inventory, find FindInstance) error {
	names := Dependencies(instance)
	if len(names) == 0 {
		return nil
	}
	// An instance that has objects and no status was restored, and is past its first apply too.
	if objects, err := inv.Candidates(); await.Pending(err) {
		return err
	} else if len(objects) > 0 {
		return nil
	}
	if err := CheckCycle(instance, find); err != nil {
		return err
	}
	var unready []string
	for _, name := range names {
		dependency, err := find(name)
		if err != nil {
			return err
		}
		if cause := whyUnready(dependency); cause != "" {
			unready = append(unready, fmt.Sprintf("TemplateInstance %s/%s, which %s", instance.Namespace, name, cause))
		}
	}
	if len(unready) == 0 {
		return nil
	}
	return &Failure{Condition: v2alpha1.ConditionApplied, Reason: v2alpha1.ReasonWaiting,
		Err: fmt.Errorf("spec.dependsOn waits for %s", messages.List(unready, "; "))}
}

// whyUnready quotes no message of the dependency's, or each link of a chain would repeat all those before it.
func whyUnready(dependency *v2alpha1.TemplateInstance) string {
	switch {
	case dependency == nil:
		return "does not exist"
	case dependency.DeletionTimestamp != nil:
		return "is being deleted"
	}
	for _, name := range []string{v2alpha1.ConditionReady, v2alpha1.ConditionHealthy} {
		switch c := meta.FindStatusCondition(dependency.Status.Conditions, name); {
		case c == nil || c.ObservedGeneration != dependency.Generation:
			return "has not been reconciled at its current generation"
		case c.Status != metav1.ConditionTrue:
			return fmt.Sprintf("is not %s (%s)", name, c.Reason)
		}
	}
	return ""
}

// CheckCycle returns a *Failure if the instance waits for itself, by way of however many others.
func CheckCycle(instance *v2alpha1.TemplateInstance, find FindInstance) error {
	// neededBy leads from each name that was reached back to the instance, by the shortest way.
	neededBy := map[string]string{}
	for queue := []*v2alpha1.TemplateInstance{instance}; len(queue) > 0; queue = queue[1:] {
		for _, name := range Dependencies(queue[0]) {
			if _, seen := neededBy[name]; seen {
				continue
			}
			neededBy[name] = queue[0].Name
			if name == instance.Name {
				return cycleFailure(name, neededBy)
			}
			next, err := find(name)
			if err != nil {
				return err
			}
			if next != nil {
				queue = append(queue, next)
			}
		}
	}
	return nil
}

func cycleFailure(start string, neededBy map[string]string) error {
	cycle := []string{start}
	for len(cycle) == 1 || cycle[len(cycle)-1] != start {
		cycle = append(cycle, neededBy[cycle[len(cycle)-1]])
	}
	slices.Reverse(cycle)
	return &Failure{Condition: v2alpha1.ConditionApplied, Reason: v2alpha1.ReasonDependencyCycle,
		Err: fmt.Errorf("spec.dependsOn has a cycle, so none of these instances can start; remove one of its links: %s", strings.Join(cycle, " -> "))}
}
