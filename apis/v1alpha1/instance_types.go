package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TemplateInstance deploys a Template into its own namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Template",type=string,JSONPath=`.spec.template`
// +kubebuilder:printcolumn:name="Sync",type=boolean,JSONPath=`.spec.sync`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TemplateInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Which Template to deploy, and with which values.
	Spec TemplateInstanceSpec `json:"spec"`
	// What was deployed, and what went wrong if anything did.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status TemplateInstanceStatus `json:"status,omitzero"`
}

// TemplateInstanceList is a list of TemplateInstances.
//
// +kubebuilder:object:root=true
type TemplateInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TemplateInstance `json:"items"`
}

// TemplateInstanceSpec says which Template to deploy, and with which values.
type TemplateInstanceSpec struct {
	// The Template's name. It cannot be changed.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="spec.template is immutable; delete the instance and create another"
	Template string `json:"template"`
	// Whether to follow changes, repair drift and prune after the first deployment.
	// +optional
	Sync bool `json:"sync,omitempty"`
	// Values for parameters that the Template declares.
	// +optional
	Parameters []Parameter `json:"parameters,omitempty"`
}

// Parameter is an instance's value for a parameter.
type Parameter struct {
	// The name under which the Template declares it.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The value.
	// +optional
	Value string `json:"value,omitempty"`
}

// DeploymentStatus is Deployed, Failed or, while pending, empty.
type DeploymentStatus string

// The outcomes of a deployment.
const (
	Deployed DeploymentStatus = "Deployed"
	Failed   DeploymentStatus = "Failed"
)

// MappingState is the outcome of one copy.
type MappingState struct {
	// Deployed or Failed.
	// +optional
	Status DeploymentStatus `json:"status,omitempty"`
	// Why it failed.
	// +optional
	Reason string `json:"reason,omitempty"`
}

// MappingStates holds the outcomes of copies by their source's namespace/name.
type MappingStates map[string]MappingState

// TemplateInstanceStatus is the outcome of the last deployment.
type TemplateInstanceStatus struct {
	// The metadata.generation that this status describes, or -1 until the operator has looked.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready repeats status, reason and message, for tools that wait on conditions.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Deployed, Failed or, while pending, empty.
	// +optional
	Status DeploymentStatus `json:"status,omitempty"`
	// A CamelCase code for the failure.
	// +optional
	Reason string `json:"reason,omitempty"`
	// What failed, and what to do about it.
	// +optional
	Message string `json:"message,omitempty"`
	// When an object was last written, or this status last changed.
	// +optional
	ObservedAt *metav1.Time `json:"observedAt,omitempty"`
	// A digest of the last render.
	// +optional
	TemplateHash string `json:"templateHash,omitempty"`
	// The last render as YAML, without the data of Secrets, and cut at 128 KiB.
	// +optional
	TemplateManifests string `json:"templateManifests,omitempty"`
	// The outcome of each copied Secret, by its source's namespace/name.
	// +optional
	MappedSecrets MappingStates `json:"mappedSecrets,omitempty"`
	// The outcome of each copied ConfigMap, by its source's namespace/name.
	// +optional
	MappedConfigMaps MappingStates `json:"mappedConfigmaps,omitempty"`

	// Every group/version/kind that may have been applied, in which to look for objects to prune.
	// +optional
	TrackedGVKs []string `json:"trackedGVKs,omitempty"`
	// Digests that tell a restarted operator what needs no writing.
	// +optional
	Receipt string `json:"receipt,omitempty"`
}
