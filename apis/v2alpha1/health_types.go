package v2alpha1

// HealthRule says in CEL when the objects of one kind work. Each expression sees the object's top-level
// fields, such as metadata, spec and status, as variables.
type HealthRule struct {
	// The API group of the objects. "" is the core group. Left out, the kind matches in any group.
	// +optional
	Group *string `json:"group,omitempty"`

	// The kind of the objects.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`

	// Limits the rule to the object of this name.
	// +optional
	Name string `json:"name,omitempty"`

	// True when the object works, as in status.state == 'Available'.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Healthy string `json:"healthy"`

	// True when the object has failed. It is tried before healthy. While neither is true, the object is Progressing.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Degraded string `json:"degraded,omitempty"`

	// Gives the text that explains an object which is not healthy, as in status.reason.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Message string `json:"message,omitempty"`
}
