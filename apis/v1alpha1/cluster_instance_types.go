package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterTemplateInstance deploys a Template into every namespace that a selector matches.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cti
// +kubebuilder:printcolumn:name="Template",type=string,JSONPath=`.spec.template`
// +kubebuilder:printcolumn:name="Sync",type=boolean,JSONPath=`.spec.sync`
// +kubebuilder:printcolumn:name="Namespaces",type=integer,JSONPath=`.status.namespaceCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterTemplateInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Which Template to deploy, where, and with which values.
	Spec ClusterTemplateInstanceSpec `json:"spec"`
	// Where it was deployed, and what went wrong if anything did.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ClusterTemplateInstanceStatus `json:"status,omitzero"`
}

// ClusterTemplateInstanceList is a list of ClusterTemplateInstances.
//
// +kubebuilder:object:root=true
type ClusterTemplateInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterTemplateInstance `json:"items"`
}

// ClusterTemplateInstanceSpec says which Template to deploy, where, and with which values.
type ClusterTemplateInstanceSpec struct {
	// The Template's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Template string `json:"template"`
	// The namespaces to deploy to. An empty selector matches all. A namespace that stops matching is cleaned.
	Selector metav1.LabelSelector `json:"selector"`
	// Whether to follow changes, repair drift and prune in namespaces that are already deployed to.
	// +optional
	Sync bool `json:"sync,omitempty"`
	// Values for parameters that the Template declares.
	// +optional
	Parameters []Parameter `json:"parameters,omitempty"`
}

// NamespaceState is the outcome of the deployment to one namespace.
type NamespaceState struct {
	// Deployed or Failed.
	// +optional
	Status DeploymentStatus `json:"status,omitempty"`
}

// The maps below are atomic, or managedFields would hold every key a second time.

// ClusterTemplateInstanceStatus is the outcome in each namespace.
type ClusterTemplateInstanceStatus struct {
	// The metadata.generation that this status describes, or -1 until the operator has looked.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready says whether every matching namespace is deployed to, and names those that failed.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// How many namespaces match.
	// +optional
	NamespaceCount int32 `json:"namespaceCount"`
	// The outcome by namespace.
	// +optional
	// +mapType=atomic
	DeployedNamespaces map[string]NamespaceState `json:"deployedNamespaces,omitempty"`
	// The outcome of each copied Secret, by namespace and then by its source's namespace/name. Where
	// status would grow too large, failures come first and the rest is left out.
	// +optional
	// +mapType=atomic
	MappedSecrets map[string]MappingStates `json:"mappedSecrets,omitempty"`
	// The same for ConfigMaps.
	// +optional
	// +mapType=atomic
	MappedConfigMaps map[string]MappingStates `json:"mappedConfigmaps,omitempty"`

	// Every group/version/kind that may have been applied, in which to look for objects to remove.
	// +optional
	TrackedGVKs []string `json:"trackedGVKs,omitempty"`
	// The objects that more than one namespace has rendered, and that must outlive any one of them.
	// +optional
	SharedObjects []string `json:"sharedObjects,omitempty"`
	// For each of deployedNamespaces in order of name, digests that tell a restarted operator what needs
	// no writing.
	// +optional
	Receipts []string `json:"receipts,omitempty"`
}
