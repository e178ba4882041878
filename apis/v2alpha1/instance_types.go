package v2alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The column Synced below joins two filters, and shows the first condition that they find. Kubernetes reads them as two
// only with the space after the bracket.

// TemplateInstance asks for a Template to be rendered with the given parameters, and owns the objects
// that result.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ti
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Template",type=string,JSONPath=`.spec.templateRef.name`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Healthy",type=string,JSONPath=`.status.conditions[?(@.type=="Healthy")].status`
// +kubebuilder:printcolumn:name="Synced",type=string,JSONPath=`.status.conditions[ ?(@.type=="ChangesWaiting"), ?(@.type=="Synced")].reason`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.revision.version`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:selectablefield:JSONPath=`.spec.templateRef.name`
// +kubebuilder:selectablefield:JSONPath=`.spec.templateRef.namespace`
// +kubebuilder:selectablefield:JSONPath=`.spec.templateRef.version`
// +kubebuilder:selectablefield:JSONPath=`.status.revision.version`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
type TemplateInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Which Template to render, and with which values.
	Spec TemplateInstanceSpec `json:"spec"`
	// What was applied, and what went wrong if anything did.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status TemplateInstanceStatus `json:"status,omitzero"`
}

// TemplateKey returns the namespace and name of the instance's Template.
func (i *TemplateInstance) TemplateKey() types.NamespacedName {
	key := types.NamespacedName{Namespace: i.Spec.TemplateRef.Namespace, Name: i.Spec.TemplateRef.Name}
	if key.Namespace == "" {
		key.Namespace = i.Namespace
	}
	return key
}

// Suspended reports whether spec.suspend takes effect, which it does not under a strict Template.
func (i *TemplateInstance) Suspended(template *Template) bool {
	return i.Spec.Suspend && template.Spec.SyncMode() != SyncModeStrict
}

// TemplateInstanceList is a list of TemplateInstances.
//
// +kubebuilder:object:root=true
type TemplateInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TemplateInstance `json:"items"`
}

// TemplateInstanceSpec says which Template to render, and with which values.
type TemplateInstanceSpec struct {
	// The Template to render. Its targetNamespaces must admit this instance's namespace.
	TemplateRef TemplateReference `json:"templateRef"`

	// A ServiceAccount in this namespace as which valueFrom sources are read and watched and, if the
	// Template's applyAs says so, objects are applied. It needs get, list and watch on the sources, and
	// list on namespaces for a namespaceSelector. Both you and the operator need impersonate on it.
	// Without one, the operator reads with its own account what you could have read yourself.
	// +optional
	ServiceAccountRef *ServiceAccountRef `json:"serviceAccountRef,omitempty"`

	// Values for the Template's parameters. Those left out keep the Template's default.
	// +optional
	Parameters []TemplateParameter `json:"parameters,omitempty"`

	// Instances in this namespace that must be Ready and Healthy before this one is first applied. Once
	// it has begun to apply, they hold nothing back.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=50
	// +optional
	DependsOn []InstanceReference `json:"dependsOn,omitempty"`

	// Pauses applying, repairing and pruning. Deleting the instance still removes its objects. It
	// has no effect when the Template's sync.mode is strict.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// TemplateReference names a Template.
type TemplateReference struct {
	// The Template's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// The Template's namespace. The default is that of the object that refers to it.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Stays on the newest revision that was published under this version, such as "1" (quote a number). Left out, or if the
	// version is retired, the Template is followed as it changes.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Version string `json:"version,omitempty"`
}

// InstanceReference names a TemplateInstance in the namespace of the one that refers to it.
type InstanceReference struct {
	// The instance's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// ServiceAccountRef names a ServiceAccount, which is always in the instance's own namespace.
type ServiceAccountRef struct {
	// The ServiceAccount's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// TemplateParameter gives a value to one of the Template's parameters.
type TemplateParameter struct {
	// The name of a parameter that the Template declares.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// The value: any JSON value, the empty string included. Set this or valueFrom.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`

	// Where in the cluster to read the value. Set this or value.
	// +optional
	ValueFrom *ValueFrom `json:"valueFrom,omitempty"`

	// Any JSON value, to use when the valueFrom source is missing, is forbidden or lacks the field.
	// Under sync.mode off, an instance that starts with this value keeps it.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	DefaultValue *apiextensionsv1.JSON `json:"defaultValue,omitempty"`
}

// ValueFrom holds exactly one source for a parameter's value.
//
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type ValueFrom struct {
	// One key of a Secret, decoded.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`

	// One key of a ConfigMap's data or binaryData.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`

	// A field of one object, or of each object in a list, of any kind.
	// +optional
	ObjectFieldRef *ObjectFieldRef `json:"objectFieldRef,omitempty"`
}

// KeyRef names one key of a Secret or ConfigMap.
type KeyRef struct {
	// The object's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// The key to read.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`

	// The object's namespace. The default is the instance's. A Template reads only its own.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// ObjectFieldRef reads a field from one named object or, without a name, from a list of objects.
type ObjectFieldRef struct {
	// The API version to read, such as networking.k8s.io/v1.
	// +kubebuilder:validation:MinLength=1
	APIVersion string `json:"apiVersion"`

	// The kind to read, such as Ingress.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`

	// The object's name. Without one, the objects are listed in order of namespace and name, jsonPath
	// starts at .items, and the value is always a list.
	// +optional
	Name string `json:"name,omitempty"`

	// The namespace to read in. Without one, a named object is read in the instance's namespace, and
	// a list covers all namespaces. A cluster-scoped kind ignores it. A Template reads and lists only
	// its own namespace, and no cluster-scoped kind.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Lists in each namespace whose labels match, terminating ones aside. It cannot be combined with
	// name, namespace or a cluster-scoped kind, and a Template cannot use it.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Lists only the objects whose labels match. It cannot be combined with name.
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`

	// A JSONPath that starts with a dot and has no braces, such as .spec.clusterIP or, for a list,
	// .items[*].metadata.name.
	// +kubebuilder:validation:MinLength=1
	JSONPath string `json:"jsonPath"`
}
