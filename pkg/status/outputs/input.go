package outputs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/probe"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// FieldsInput gathers what a plan's fields read, and no more, so that the input stays the same while
// other things change.
func FieldsInput(plan *fields.Plan, scope Scope, results map[string]probe.Result) *fields.Input {
	status, parameters := scope.Status, maps.Clone(scope.Parameters.known)
	for _, name := range scope.Parameters.secret {
		delete(parameters, name)
	}
	context := map[string]any{
		"metadata":   onlyRead(plan, "metadata", metadata(scope.Instance)),
		"status":     onlyRead(plan, "status", stableStatus(status)),
		"instance":   onlyRead(plan, "instance", scope.instance()),
		"parameters": onlyRead(plan, "parameters", parameters),
		"outputs":    onlyRead(plan, "outputs", status.Outputs),
		"children":   children(plan, scope),
	}
	if plan.Mentions("namespace") {
		context["namespace"] = onlyRead(plan, "namespace", scope.namespace())
	}
	in := &fields.Input{
		Fields: plan.Fields, External: plan.External,
		Context: object.Encode(context), Results: results,
		Succeeded: meta.IsStatusConditionTrue(status.Conditions, v2alpha1.ConditionReady),
		Resumed:   meta.FindStatusCondition(status.Conditions, v2alpha1.ConditionStatusFieldsResolved) != nil,
	}
	for _, name := range scope.Parameters.unrecorded {
		// What a Secret supplied is absent in every reconcile, so it is no loss in this one.
		if plan.Reads("parameters", name) && !slices.Contains(scope.Parameters.secret, name) {
			in.Unrecorded = append(in.Unrecorded, name)
		}
	}
	if status.Fields != nil {
		in.Previous = status.Fields.Raw
	}
	return in
}

// onlyRead returns the entries that the plan may read.
func onlyRead[V any](plan *fields.Plan, root string, all map[string]V) map[string]V {
	read := map[string]V{}
	for key, value := range all {
		if plan.Reads(root, key) {
			read[key] = value
		}
	}
	return read
}

// metadata leaves out what the operator's own writes change.
func metadata(instance *v2alpha1.TemplateInstance) map[string]any {
	subject := typedkind.Subject(instance)
	annotations := maps.Clone(subject.Annotations)
	for _, key := range []string{v2alpha1.TrackedGVKsAnnotation, v2alpha1.FrozenAnnotation, corev1.LastAppliedConfigAnnotation} {
		delete(annotations, key)
	}
	return map[string]any{
		"name": subject.Name, "namespace": subject.Namespace, "uid": subject.UID, "generation": subject.Generation,
		"creationTimestamp": subject.CreationTimestamp, "labels": orEmpty(subject.Labels), "annotations": orEmpty(annotations),
	}
}

// orEmpty lets index work on a map that has no entries.
func orEmpty(entries map[string]string) map[string]string {
	if entries == nil {
		return map[string]string{}
	}
	return entries
}

// stableStatus returns the parts of a status that follow neither the clock nor the declared fields.
func stableStatus(status *v2alpha1.TemplateInstanceStatus) map[string]any {
	conditions := []map[string]string{}
	for _, c := range status.Conditions {
		if c.Type != v2alpha1.ConditionStatusFieldsResolved {
			conditions = append(conditions, map[string]string{"type": c.Type, "status": string(c.Status), "reason": c.Reason, "message": c.Message})
		}
	}
	return map[string]any{
		"phase": status.Phase, "observedGeneration": status.ObservedGeneration, "conditions": conditions,
		"resolvedTemplateRef": status.ResolvedTemplateRef, "resolvedParameters": status.ResolvedParameters,
		"matchedNamespaces": status.MatchedNamespaces, "renderedResources": status.RenderedResources,
		"renderedCount": status.RenderedCount, "trackedGVKs": status.TrackedGVKs, "outputs": status.Outputs,
	}
}

// children decodes only the objects that the plan can reach.
func children(plan *fields.Plan, scope Scope) map[string]any {
	found := map[string]any{}
	if !plan.Reads("children") {
		return found
	}
	groups := byKind(scope)
	for _, singular := range slices.Sorted(maps.Keys(groups)) {
		objects := groups[singular]
		if plural := scope.Plural(objects[0].ID.GroupKind()); plan.Reads("children", plural) {
			found[plural] = byName(plan, plural, objects)
		}
	}
	// A kind's own name wins over a plural, as with Endpoints.
	for singular, objects := range groups {
		if plan.Reads("children", singular) {
			found[singular] = child(objects[0])
		}
	}
	return found
}

// byKind groups objects by lowercase kind and sorts them by name, the instance's own namespace first.
func byKind(scope Scope) map[string][]*object.Live {
	groups := map[string][]*object.Live{}
	for _, live := range scope.Objects {
		kind := strings.ToLower(live.ID.Kind)
		groups[kind] = append(groups[kind], live)
	}
	rank := func(live *object.Live) string {
		if live.ID.Namespace == scope.Instance.Namespace {
			return ""
		}
		return live.ID.Namespace
	}
	for _, objects := range groups {
		slices.SortFunc(objects, func(a, b *object.Live) int {
			return cmp.Or(cmp.Compare(a.ID.Name, b.ID.Name), cmp.Compare(rank(a), rank(b)), a.ID.Compare(b.ID))
		})
	}
	return groups
}

func byName(plan *fields.Plan, plural string, objects []*object.Live) map[string]any {
	named := map[string]any{}
	for i, live := range objects {
		key := live.ID.Name
		if i > 0 && objects[i-1].ID.Name == key {
			key = live.ID.Namespace + "/" + key
		}
		if plan.Reads("children", plural, key) {
			named[key] = child(live)
		}
	}
	return named
}

func child(live *object.Live) map[string]any {
	body := readable(live)
	unstructured.RemoveNestedField(body, "metadata", "resourceVersion")
	return body
}
