package v2alpha1

import (
	"cmp"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TemplateInstanceSet keeps one TemplateInstance, of its own name, in every namespace that it selects.
// Tenants can neither change nor delete those instances. Only a publisher may write a set.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tis
// +kubebuilder:printcolumn:name="Template",type=string,JSONPath=`.spec.templateRef.name`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Total",type=integer,JSONPath=`.status.instances.total`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.instances.updated`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.instances.ready`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.instances.healthy`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.instances.failed`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.conditions[?(@.type=="RolledOut")].reason`,priority=1
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.templateRef.version`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:selectablefield:JSONPath=`.spec.templateRef.name`
// +kubebuilder:selectablefield:JSONPath=`.spec.templateRef.namespace`
// +kubebuilder:selectablefield:JSONPath=`.spec.templateRef.version`
type TemplateInstanceSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Which Template to put in which namespaces, and with which values.
	Spec TemplateInstanceSetSpec `json:"spec"`
	// How the set's instances are doing.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status TemplateInstanceSetStatus `json:"status,omitzero"`
}

// TemplateKey returns the namespace and name of the set's Template.
func (s *TemplateInstanceSet) TemplateKey() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(s.Spec.TemplateRef.Namespace, s.Namespace), Name: s.Spec.TemplateRef.Name}
}

// TemplateInstanceSetList is a list of TemplateInstanceSets.
//
// +kubebuilder:object:root=true
type TemplateInstanceSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TemplateInstanceSet `json:"items"`
}

// TemplateInstanceSetSpec says which Template to put in which namespaces, and with which values.
type TemplateInstanceSetSpec struct {
	SetValues `json:",inline"`

	// The namespaces that get an instance. An empty selector matches all of them. An instance is
	// deleted, with its objects, when its namespace stops matching.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`

	// Limits how many of the set's instances one change may delete.
	// +optional
	Prune *SetPruneSpec `json:"prune,omitempty"`
}

// SetValues is the part of a set's spec that goes into its instances. An edit of it follows the Template's rollout.
type SetValues struct {
	// The Template to render, by default in the set's namespace. Its targetNamespaces must admit the
	// selected namespaces.
	TemplateRef TemplateReference `json:"templateRef"`

	// Values for the Template's parameters, in every namespace. Those left out keep the Template's default.
	// +listType=map
	// +listMapKey=name
	// +optional
	Parameters []SetParameter `json:"parameters,omitempty"`

	// Other values for some of the selected namespaces. For each parameter, the last override that
	// matches and gives it a value wins.
	// +optional
	Overrides []SetOverride `json:"overrides,omitempty"`
}

// SetParameter gives a literal value to one of the Template's parameters.
type SetParameter struct {
	// The name of a parameter that the Template declares.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// The value: any JSON value, the empty string included.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value apiextensionsv1.JSON `json:"value"`
}

// SetOverride gives other values to the namespaces that it names or selects. It adds no namespace to the set.
//
// +kubebuilder:validation:XValidation:rule="has(self.namespaces) || has(self.namespaceSelector)",message="set namespaces or namespaceSelector"
type SetOverride struct {
	// Matches the namespaces with these names.
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`

	// Matches the namespaces with these labels, beside any that are named.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// The values for those namespaces.
	// +listType=map
	// +listMapKey=name
	Parameters []SetParameter `json:"parameters"`
}

// SetPruneSpec limits the deletion of a set's instances.
type SetPruneSpec struct {
	// The largest share of the instances that may be deleted without approval when their namespaces
	// stop matching. Past it none is deleted, and the set's Ready condition gives the command that
	// approves the deletions.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxPercent *int32 `json:"maxPercent,omitempty"`
}

// TemplateInstanceSetStatus sums up a set's instances. Its size does not depend on their number.
type TemplateInstanceSetStatus struct {
	// The metadata.generation that this status describes, or -1 until the operator has looked.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready and Healthy hold when they do in every selected namespace.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Counts the selected namespaces by the state of their instances.
	// +optional
	Instances *SetCounts `json:"instances,omitempty"`

	// The first five failures, in order of namespace.
	// +kubebuilder:validation:MaxItems=5
	// +optional
	Failures []SetFailure `json:"failures,omitempty"`

	// Where the staged rollout of the set's values stands.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// Under a staged rollout, the values that instances are on or are moving to.
	// +optional
	Revisions []SetRevision `json:"revisions,omitempty"`

	// While deletions are outstanding under prune.maxPercent, how many instances the set had before them.
	// +optional
	PruneBase int32 `json:"pruneBase,omitempty"`
}

// SetCounts counts the namespaces that a set selects.
type SetCounts struct {
	// All of them, terminating ones aside.
	Total int32 `json:"total"`
	// Those whose instance has the set's values as they are now.
	Updated int32 `json:"updated"`
	// Those whose instance is Ready.
	Ready int32 `json:"ready"`
	// Those whose instance is Healthy.
	Healthy int32 `json:"healthy"`
	// Those whose instance has failed, or cannot be written.
	Failed int32 `json:"failed"`
}

// SetFailure says what has failed in one namespace.
type SetFailure struct {
	// The namespace.
	Namespace string `json:"namespace"`
	// The reason of the instance's Ready condition, or why the set could not write the instance.
	Reason string `json:"reason"`
	// The start of the message that goes with the reason.
	Message string `json:"message"`
}

// SetRevision keeps values that a set has had, for the instances that a rollout holds on them.
type SetRevision struct {
	// A digest of the values.
	Name string `json:"name"`

	// The templateRef, parameters and overrides of the set's spec.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Values SetValues `json:"values"`

	// For each alias among the values, the name that its parameter had in the Template.
	// +optional
	Aliases map[string]string `json:"aliases,omitempty"`
}
