package v2alpha1

// APISpec names the kind that a Template publishes.
//
// +kubebuilder:validation:XValidation:rule="self.group == oldSelf.group",message="group cannot change; publish another kind from another Template",fieldPath=".group"
// +kubebuilder:validation:XValidation:rule="self.kind == oldSelf.kind",message="kind cannot change; publish another kind from another Template",fieldPath=".kind"
// +kubebuilder:validation:XValidation:rule="self.version == oldSelf.version",message="version cannot change; use spec.version for a change that objects must adapt to",fieldPath=".version"
// +kubebuilder:validation:XValidation:rule="has(self.plural) == has(oldSelf.plural) && (!has(self.plural) || self.plural == oldSelf.plural)",message="plural cannot be changed, added or removed",fieldPath=".plural"
type APISpec struct {
	// The API group: a domain that you own, such as platform.example.com. It cannot change.
	// +kubebuilder:validation:MaxLength=189
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Group string `json:"group"`

	// The kind, such as WebApp. It cannot change.
	// +kubebuilder:validation:MaxLength=59
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	Kind string `json:"kind"`

	// The name of the resource in URLs and RBAC rules. The default is the kind in lower case, with an
	// English plural ending: webapps. It cannot change.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Plural string `json:"plural,omitempty"`

	// The one API version that is served. It cannot change.
	// +kubebuilder:default=v1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Version string `json:"version,omitempty"`

	// Declared status fields for kubectl get to show, beside Ready, Healthy, Reason and Age.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Columns []APIColumn `json:"columns,omitempty"`
}

// APIColumn is one column that kubectl get shows for a published kind.
type APIColumn struct {
	// The column's heading.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// The path of a field that spec.status declares, such as url or database.host.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Field string `json:"field"`
}
