package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Template describes objects that instances deploy into namespaces, with the operator's rights.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type Template struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The values that an instance may set.
	// +optional
	Parameters []TemplateParameter `json:"parameters,omitempty"`
	// What to deploy.
	// +optional
	Resources TemplateResources `json:"resources,omitzero"`

	// Holds nothing. It is accepted because exported manifests have it.
	// +optional
	Spec *Empty `json:"spec,omitempty"`
	// Holds nothing. It is accepted because exported manifests have it.
	// +optional
	Status *Empty `json:"status,omitempty"`
}

// Empty is an object without fields.
type Empty struct{}

// TemplateList is a list of Templates.
//
// +kubebuilder:object:root=true
type TemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Template `json:"items"`
}

// TemplateParameter declares a value that an instance may set.
type TemplateParameter struct {
	// The name, as in ${NAME} or, in gotemplate, .NAME.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The default.
	// +optional
	Value string `json:"value,omitempty"`
	// Whether every instance must set it.
	// +optional
	Required bool `json:"required,omitempty"`
	// A regular expression that must match somewhere in the value. Use ^ and $ to match all of it.
	// +optional
	Validation string `json:"validation,omitempty"`
}

// TemplateResources holds the sources of a Template's objects, in any combination.
type TemplateResources struct {
	// Objects, in whose strings parameters are substituted.
	// +optional
	Manifests []Manifest `json:"manifests,omitempty"`
	// A Go template that writes YAML, with the parameters at its root.
	// +optional
	GoTemplate string `json:"gotemplate,omitempty"`
	// Secrets and ConfigMaps to copy.
	// +optional
	ResourceMappings ResourceMappings `json:"resourceMappings,omitzero"`
	// A chart to render.
	// +optional
	Helm *Helm `json:"helm,omitempty"`
}

// Manifest is one object. It is checked after substitution, since any part of it may be a parameter.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Manifest struct {
	runtime.RawExtension `json:",inline"`
}

// ResourceMappings names the objects to copy into each target namespace, under the same names.
type ResourceMappings struct {
	// Secrets, of which type and data are copied.
	// +optional
	Secrets []MappedResource `json:"secrets,omitempty"`
	// ConfigMaps, of which data and binaryData are copied.
	// +optional
	ConfigMaps []MappedResource `json:"configMaps,omitempty"`
}

// MappedResource is the source of a copy.
type MappedResource struct {
	// The name of the source, and of its copies.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The namespace of the source.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
}

// Helm is a chart with its values.
type Helm struct {
	// The release's name. The default is the Template's.
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`
	// YAML to merge over the chart's values. Parameters are substituted in its strings.
	// +optional
	Values string `json:"values,omitempty"`
	// Single values, which win over values.
	// +optional
	SetValues []HelmSetValue `json:"setValues,omitempty"`
	// Where the chart is.
	Chart HelmChart `json:"chart"`
}

// HelmSetValue is one value, as helm's --set gives it.
type HelmSetValue struct {
	// The value's path, such as image.tag or hosts[0].
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The value, in which parameters are substituted.
	// +optional
	Value string `json:"value,omitempty"`
	// Whether the value stays a string even if it looks like a number or a boolean.
	// +optional
	ForceString bool `json:"forceString,omitempty"`
}

// HelmChart locates a chart.
type HelmChart struct {
	// The repository or registry that holds the chart.
	Repository HelmRepository `json:"repository"`
}

// HelmRepository is a chart in an HTTP repository or an OCI registry.
type HelmRepository struct {
	// The chart's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// A version or a range. The default is the newest.
	// +optional
	Version string `json:"version,omitempty"`
	// An http, https or oci URL. An oci URL may end with the chart's name.
	// +optional
	RepoURL string `json:"repoUrl,omitempty"`
	// Where to find the user name for the repository.
	// +optional
	Username *SecretKeyRef `json:"username,omitempty"`
	// Where to find the password for the repository.
	// +optional
	Password *SecretKeyRef `json:"password,omitempty"`
}

// SecretKeyRef names one key of a Secret.
type SecretKeyRef struct {
	// The Secret's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The key in its data.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
	// The Secret's namespace. The default is the one being deployed to.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}
