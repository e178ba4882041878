package v2alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HelmPatch changes or drops some of the objects that a chart renders.
type HelmPatch struct {
	// Which objects and hooks to change. Left out, that is all of them.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`

	// A Go template, with the context of valuesTemplate, that prints a strategic merge patch or, if it
	// prints a list, a JSON patch.
	// +optional
	Patch string `json:"patch,omitempty"`

	// Fields to remove, spelled as in sync.ignoreFields, such as
	// spec.template.spec.containers[].securityContext.runAsUser.
	// +optional
	Remove []string `json:"remove,omitempty"`

	// Leaves the objects out of the render.
	// +optional
	Drop bool `json:"drop,omitempty"`

	// Lets the patch match nothing, which otherwise fails the render.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// PatchTarget picks the rendered objects that meet all of its fields.
type PatchTarget struct {
	// The objects' API group. "" is the core group. Left out, any group matches.
	// +optional
	Group *string `json:"group,omitempty"`

	// The objects' kind.
	// +optional
	Kind string `json:"kind,omitempty"`

	// The objects' name, as the chart renders it.
	// +optional
	Name string `json:"name,omitempty"`

	// Labels that the objects must have.
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}
