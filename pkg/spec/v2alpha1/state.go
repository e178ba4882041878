package v2alpha1

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
		Kinds:            stored.TrackedGVKs,
		CheckedKinds:     stored.TrackedGVKs,
		UnconfirmedKinds: unconfirmedKinds(instance),
		Objects:          make([]engine.Reference, len(stored.RenderedResources)),
		ObjectCount:      int(stored.RenderedCount),
		Listed:           stored.ObservedGeneration > 0,
		Digest:           stored.AppliedDigest,
		FinishedJobs:     stored.FinishedJobs,
		FailedJobs:       stored.FailedJobs,
		PruneBase:        int(stored.PruneBase),
		Hooks:            (*hooks.Progress)(stored.Hooks),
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
			Digest:     resource.Digest,
			Failed:     resource.Status == v2alpha1.ResourceFailed,
		}
	}
	return state
}

// unconfirmedKinds returns the kinds that status.trackedGVKs lacks, and that the instance may have objects of. The
// annotation is a tenant's to write, and has nothing to add to a status that has seen a complete apply.
func unconfirmedKinds(instance *v2alpha1.TemplateInstance) []string {
	stored := &instance.Status
	var gvks []schema.GroupVersionKind
	if stored.AppliedDigest == "" || !meta.IsStatusConditionTrue(stored.Conditions, v2alpha1.ConditionApplied) {
		gvks = discovery.ParseGVKs(strings.Split(instance.Annotations[v2alpha1.TrackedGVKsAnnotation], ","))
	}
	for _, resource := range stored.RenderedResources {
		if resource.Status != v2alpha1.ResourceFailed {
			gvks = append(gvks, schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind))
		}
	}
	var kinds []string
	for _, gvk := range gvks {
		if name := discovery.FormatGVK(gvk); !slices.Contains(stored.TrackedGVKs, name) {
			kinds = append(kinds, name)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// SetState writes the engine's state into a status.
func SetState(into *v2alpha1.TemplateInstanceStatus, state engine.State) {
	into.TrackedGVKs = state.Kinds
	into.RenderedCount = int32(state.ObjectCount)
	into.AppliedDigest = state.Digest
	into.FinishedJobs, into.FailedJobs = state.FinishedJobs, state.FailedJobs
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
			Digest:             reference.Digest,
		}
		if reference.Failed {
			into.RenderedResources[i].Status = v2alpha1.ResourceFailed
		}
	}
}
