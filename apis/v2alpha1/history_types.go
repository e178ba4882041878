package v2alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultRevisionHistoryLimit applies to a Template that sets no revisionHistoryLimit.
const DefaultRevisionHistoryLimit = 10

// Retires reports whether a pin to this version counts as no pin.
func (s *TemplateSpec) Retires(version string) bool {
	return version != "" && slices.Contains(s.RetiredVersions, version)
}

// Pin returns the version that a reference holds on to. It is empty if the reference names none, or a retired one.
func (r TemplateReference) Pin(template *Template) string {
	if template.Spec.Retires(r.Version) {
		return ""
	}
	return r.Version
}

// PublishedRevision is one entry in a Template's history.
type PublishedRevision struct {
	// Counts the Template's revisions. One that is published again gets the next number.
	Number int64 `json:"number"`

	// A digest of the part of the spec that renders, as in an instance's status.revision.name.
	Revision string `json:"revision"`

	// The version that it was published under.
	Version string `json:"version"`

	// The Template's metadata.generation at that time.
	Generation int64 `json:"generation"`

	// When the operator saw it published.
	Time metav1.Time `json:"time"`

	// The digest of its chart, if it has one.
	// +optional
	ChartDigest string `json:"chartDigest,omitempty"`

	// How many instances are on it.
	Instances int32 `json:"instances"`

	// True if the Template was Invalid with it, and no instance was Ready on it. Pins and rollout undo pass over it.
	// +optional
	Invalid bool `json:"invalid,omitempty"`

	// True if an instance without a pin has halted its rollout. That stays so once another revision replaces it, and the
	// instances that wait for it by a pin go on waiting.
	// +optional
	Halted bool `json:"halted,omitempty"`
}

// VersionStatus describes a version that can be pinned.
type VersionStatus struct {
	// The value for templateRef.version.
	Version string `json:"version"`

	// The revision that a pin to it leads to.
	Revision string `json:"revision"`

	// How many instances are pinned to it.
	Pinned int32 `json:"pinned"`

	// For an earlier version of a Template with a staged rollout, where the move of its pinned instances to that
	// revision stands. If the version becomes the Template's own again, a move that was not complete stays here until the
	// Template's rollout is.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// While that move is not complete, its reason, as in the RolledOut condition.
	// +optional
	Reason string `json:"reason,omitempty"`

	// What goes with that reason.
	// +optional
	Message string `json:"message,omitempty"`
}
