package v2alpha1

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// StateOf reads the engine's state from an instance.
func StateOf(instance *v2alpha1.TemplateInstance) engine.State {
	stored := &instance.Status
	state := engine.State{
		Kinds: trackedKinds(instance),
		// The annotation is a tenant's to write, so only status shows that a kind was checked before.
		CheckedKinds: stored.TrackedGVKs,
		Objects:      make([]engine.Reference, len(stored.RenderedResources)),
		ObjectCount:  int(stored.RenderedCount),
		Listed:       stored.ObservedGeneration > 0,
		Digest:       stored.AppliedDigest,
		FinishedJobs: stored.FinishedJobs,
		PruneBase:    int(stored.PruneBase),
		Hooks:        (*hooks.Progress)(stored.Hooks),
	}
	if stored.InputsDigest == "" {
		state.History = engine.HistoryUnknown
	}
	for i, resource := range stored.RenderedResources {
		gvk := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)
		state.Objects[i] = engine.Reference{
			ID:         object.ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: resource.Namespace, Name: resource.Name},
			APIVersion: resource.APIVersion,
			Generation: resource.ObservedGeneration,
			Failed:     resource.Status == v2alpha1.ResourceFailed,
		}
	}
	return state
}

// trackedKinds gathers the kinds that an instance may have applied from every place that stores them.
func trackedKinds(instance *v2alpha1.TemplateInstance) []string {
	annotated := strings.Split(instance.Annotations[v2alpha1.TrackedGVKsAnnotation], ",")
	kinds := sets.Set[string]{}
	for _, gvk := range discovery.ParseGVKs(slices.Concat(instance.Status.TrackedGVKs, annotated)) {
		kinds.Insert(discovery.FormatGVK(gvk))
	}
	for _, resource := range instance.Status.RenderedResources {
		if resource.Status != v2alpha1.ResourceFailed {
			kinds.Insert(discovery.FormatGVK(schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)))
		}
	}
	return sets.List(kinds)
}

// SetState writes the engine's state into a status.
func SetState(into *v2alpha1.TemplateInstanceStatus, state engine.State) {
	into.TrackedGVKs = state.Kinds
	into.RenderedCount = int32(state.ObjectCount)
	into.AppliedDigest = state.Digest
	into.FinishedJobs = state.FinishedJobs
	into.PruneBase = int32(state.PruneBase)
	into.Hooks = (*v2alpha1.HookStatus)(state.Hooks)
	into.RenderedResources = make([]v2alpha1.ResourceReference, len(state.Objects))
	for i, reference := range state.Objects {
		// The names are cut to fit the schema, since a failed object's may be of any length.
		into.RenderedResources[i] = v2alpha1.ResourceReference{
			APIVersion:         reference.APIVersion,
			Kind:               reference.ID.Kind,
			Name:               messages.Cut(reference.ID.Name, validation.DNS1123SubdomainMaxLength),
			Namespace:          messages.Cut(reference.ID.Namespace, validation.DNS1123LabelMaxLength),
			ObservedGeneration: reference.Generation,
		}
		if reference.Failed {
			into.RenderedResources[i].Status = v2alpha1.ResourceFailed
		}
	}
}
