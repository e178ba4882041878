package v2alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TemplateInstanceStatus says what was applied for an instance, and what went wrong if anything did.
//
// +structType=atomic
type TemplateInstanceStatus struct {
	// The metadata.generation that this status describes, or -1 until the operator has looked. A frozen
	// or suspended instance advances it without applying anything.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready once everything is applied, Failed when a condition has failed, and empty in between.
	// +optional
	Phase TemplateInstancePhase `json:"phase,omitempty"`

	// The result of each part of a reconcile. Ready repeats the reason and message of the first that failed.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The Template, and its generation, that was last rendered.
	// +optional
	ResolvedTemplateRef *ResolvedTemplateRef `json:"resolvedTemplateRef,omitempty"`

	// Where each parameter's value came from.
	// +optional
	ResolvedParameters []ResolvedParameter `json:"resolvedParameters,omitempty"`

	// The first 100 namespaces that the parameters' namespaceSelectors matched.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	MatchedNamespaces []string `json:"matchedNamespaces,omitempty"`

	// The instance's objects, failures first. Past 500, or where status has no room, the list is cut; see renderedCount.
	// +kubebuilder:validation:MaxItems=500
	// +optional
	RenderedResources []ResourceReference `json:"renderedResources,omitempty"`

	// How many entries renderedResources would have if it were never cut.
	// +optional
	RenderedCount int32 `json:"renderedCount,omitempty"`

	// Every kind that the instance has ever applied, as group/version/kind. The operator searches
	// these for the instance's objects.
	// +optional
	TrackedGVKs []string `json:"trackedGVKs,omitempty"`

	// When every object was first applied with nothing left to prune. From then on, sync.mode off
	// freezes the instance.
	// +optional
	FirstAppliedAt *metav1.Time `json:"firstAppliedAt,omitempty"`

	// The Template's outputs: field name, then key, then value.
	// +optional
	Outputs map[string]map[string]string `json:"outputs,omitempty"`

	// When a value in outputs last changed.
	// +optional
	OutputsObservedAt *metav1.Time `json:"outputsObservedAt,omitempty"`

	// The values that the Template declares in spec.status, nested by their paths.
	// +kubebuilder:validation:Type=object
	// +optional
	Fields *apiextensionsv1.JSON `json:"fields,omitempty"`

	// An opaque, keyed digest of the rendered objects and their live values. While it holds, a
	// restarted operator applies nothing.
	// +optional
	AppliedDigest string `json:"appliedDigest,omitempty"`

	// An opaque digest of the Template and parameters as they were last applied. A frozen instance
	// uses it to tell whether changes are waiting.
	// +optional
	InputsDigest string `json:"inputsDigest,omitempty"`

	// An opaque digest of the regenerate annotation as it was last carried out. It tells a new request for
	// generated values from an old one, even if their record is lost.
	// +optional
	RegenerateDigest string `json:"regenerateDigest,omitempty"`

	// Opaque digests of the rendered Jobs with a TTL that have finished. These are not created again.
	// +optional
	FinishedJobs []string `json:"finishedJobs,omitempty"`

	// Those of finishedJobs that have failed. Such a Job holds back higher steps even after its TTL has removed it.
	// +optional
	FailedJobs []string `json:"failedJobs,omitempty"`

	// While deletions are outstanding under prune.maxPercent, how many objects the instance had before them.
	// +optional
	PruneBase int32 `json:"pruneBase,omitempty"`

	// How far the chart's hooks have got.
	// +optional
	Hooks *HookStatus `json:"hooks,omitempty"`

	// The revision of the Template that the instance is on.
	// +optional
	Revision *InstanceRevision `json:"revision,omitempty"`
}

// TemplateInstancePhase sums up an instance's conditions.
//
// +kubebuilder:validation:Enum=Ready;Failed
type TemplateInstancePhase string

// The phases of an instance.
const (
	InstancePhaseReady  TemplateInstancePhase = "Ready"
	InstancePhaseFailed TemplateInstancePhase = "Failed"
)

// ResolvedTemplateRef identifies one generation of a Template.
type ResolvedTemplateRef struct {
	// The Template's name.
	Name string `json:"name"`
	// The Template's namespace.
	Namespace string `json:"namespace"`
	// The Template's metadata.generation.
	Generation int64 `json:"generation"`
}

// ResolvedParameter says where one parameter's value came from.
type ResolvedParameter struct {
	// The parameter's name.
	Name string `json:"name"`

	// The value, as text or JSON, if the Template sets exposeInStatus and no Secret supplied it.
	// +optional
	Value string `json:"value,omitempty"`

	// True when value is cut at 32 KiB, or is left out because the status has no room for it.
	// +optional
	Truncated bool `json:"truncated,omitempty"`

	// The source that the instance or the Template named, if any.
	// +optional
	ValueFrom *ValueFrom `json:"valueFrom,omitempty"`

	// True when valueFrom is the Template's, and so was read in the Template's namespace.
	// +optional
	FromTemplate bool `json:"fromTemplate,omitempty"`

	// True when defaultValue stood in for the source.
	// +optional
	UsedDefault bool `json:"usedDefault,omitempty"`

	// Why defaultValue stood in: AccessDenied (the source is forbidden), SourceNotFound (it does not
	// exist) or ResolutionFailed (it lacks the key or field, or no namespace matched).
	// +optional
	FallbackReason FallbackReason `json:"fallbackReason,omitempty"`
}

// FallbackReason says why a parameter's defaultValue was used.
//
// +kubebuilder:validation:Enum=AccessDenied;SourceNotFound;ResolutionFailed
type FallbackReason string

// The reasons for using a defaultValue.
const (
	FallbackReasonAccessDenied     FallbackReason = "AccessDenied"
	FallbackReasonSourceNotFound   FallbackReason = "SourceNotFound"
	FallbackReasonResolutionFailed FallbackReason = "ResolutionFailed"
)

// ResourceReference locates one of an instance's objects.
type ResourceReference struct {
	// The object's API version.
	// +kubebuilder:validation:MinLength=1
	APIVersion string `json:"apiVersion"`

	// The object's kind.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`

	// The object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// The object's namespace, unless it is cluster-scoped.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// The object's own metadata.generation after its last successful apply.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// If the Template has steps, an opaque digest of the object as it was last applied. It tells a
	// change, which waits for its step, from drift, which is repaired at once.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Failed if the object could not be applied or removed, which is retried. Otherwise empty.
	// +optional
	Status ResourceReferenceStatus `json:"status,omitempty"`
}

// ResourceReferenceStatus marks an object that is being retried.
//
// +kubebuilder:validation:Enum="";Failed
type ResourceReferenceStatus string

// ResourceFailed marks an object that could not be applied or removed.
const ResourceFailed ResourceReferenceStatus = "Failed"
