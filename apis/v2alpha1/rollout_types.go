package v2alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// RolloutSpec says how a change to a Template reaches its instances.
type RolloutSpec struct {
	// How many instances may be on the new generation without yet being Ready and Healthy: a number,
	// or a percentage of the instances, rounded down but never below 1. Left out, a whole wave moves
	// at once.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]{0,8}|([1-9][0-9]?|100)%)$`
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// How long an instance must stay Ready and Healthy before the next one takes its place.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	// How long an instance may take to become Ready and Healthy before it halts the rollout.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=600
	// +optional
	ProgressDeadlineSeconds int32 `json:"progressDeadlineSeconds,omitempty"`

	// Namespace label selectors, taken in order. An instance belongs to the first that matches its
	// namespace, and those that none matches go last. A wave starts when the one before is done.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Waves []metav1.LabelSelector `json:"waves,omitempty"`

	// Holds every instance on the generation that it is on.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// PruneSpec limits pruning.
type PruneSpec struct {
	// The largest share of an instance's objects that one reconcile may delete without approval. Past it,
	// the rest of the change is applied, nothing is deleted, and the instance's Synced condition
	// gives the command that approves the deletions.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxPercent *int32 `json:"maxPercent,omitempty"`
}

// InstanceCounts sums up the instances in the namespaces that a Template serves.
type InstanceCounts struct {
	// All of them.
	Total int32 `json:"total"`
	// Those that are on the Template as it is now.
	Updated int32 `json:"updated"`
	// Those whose Ready condition is True.
	Ready int32 `json:"ready"`
	// Those whose Healthy condition is True.
	Healthy int32 `json:"healthy"`
	// Those whose phase is Failed.
	Failed int32 `json:"failed"`
	// Those that are frozen on an older generation.
	FrozenBehind int32 `json:"frozenBehind"`
	// Those that are pinned to a version which the Template has.
	// +optional
	Pinned int32 `json:"pinned"`
}

// RolloutStatus names the revisions that a staged rollout moves between. A revision is the part of
// a spec that renders, and its name is a digest of that part.
type RolloutStatus struct {
	// The revision that is being rolled out.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Counts the rollouts.
	Number int64 `json:"number"`

	// The last revision that reached every instance. New instances start on it while the rollout is
	// halted or paused.
	// +optional
	CompleteRevision string `json:"completeRevision,omitempty"`

	// The number of the last rollout that got to its end.
	// +optional
	CompleteNumber int64 `json:"completeNumber,omitempty"`

	// A digest of the Template's spec.health.
	// +optional
	HealthRules string `json:"healthRules,omitempty"`

	// True if spec.health has changed since the last rollout was complete, or is invalid. An instance that is
	// unhealthy only by those rules then waits for its turn like a healthy one.
	// +optional
	HealthRulesChanged bool `json:"healthRulesChanged,omitempty"`
}

// InstanceRevision says which revision of its Template an instance is on.
type InstanceRevision struct {
	// A digest of the part of the Template's spec that renders.
	Name string `json:"name"`

	// The version that the revision was published under, if any.
	// +optional
	Version string `json:"version,omitempty"`

	// True if spec.templateRef named a version when the revision was last chosen, or the instance has removed its pin and
	// is still on the earlier version.
	// +optional
	Pinned bool `json:"pinned,omitempty"`

	// The namespace and name of the Template that it is a revision of, until the instance begins to apply it.
	// +optional
	Template string `json:"template,omitempty"`

	// The number of the staged rollout that moved the instance to this revision, if one did.
	// +optional
	Rollout int64 `json:"rollout,omitempty"`

	// When it did.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// How the instance fared in that rollout: Pending, Available once it was Ready and Healthy for
	// long enough, Broken if it halts the rollout, or Excused if it was unhealthy before it moved, or
	// would fail on the previous revision too.
	// +optional
	State RevisionState `json:"state,omitempty"`

	// The last revision on which the instance was Ready and Healthy before it moved.
	// +optional
	Previous string `json:"previous,omitempty"`

	// An opaque digest of the parameters and labels with which it moved, or has been Ready and Healthy since.
	// +optional
	Inputs string `json:"inputs,omitempty"`

	// True while the instance fails only because a source that the Template names gives no valid value.
	// A rollout does not excuse it for that.
	// +optional
	TemplateSourceFailed bool `json:"templateSourceFailed,omitempty"`
}

// RevisionState is an instance's standing in a staged rollout.
//
// +kubebuilder:validation:Enum=Pending;Available;Broken;Excused
type RevisionState string

// The standings.
const (
	RevisionPending   RevisionState = "Pending"
	RevisionAvailable RevisionState = "Available"
	RevisionBroken    RevisionState = "Broken"
	RevisionExcused   RevisionState = "Excused"
)
