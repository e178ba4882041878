package v2alpha1

// HelmSpec names a chart and the values to render it with.
type HelmSpec struct {
	// The chart to render.
	Chart HelmChart `json:"chart"`

	// What the chart sees as .Release.Name. The default is the instance's name.
	// +kubebuilder:validation:MaxLength=53
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`

	// The major version of Helm whose loader and engine render the chart.
	// +kubebuilder:default=v3
	// +optional
	Version HelmVersion `json:"version,omitempty"`

	// A Go template, with the context and functions of gotemplate, that prints one YAML map. The map
	// is laid over the chart's own values.
	// +optional
	ValuesTemplate string `json:"valuesTemplate,omitempty"`
}

// HelmVersion is a major version of Helm.
//
// +kubebuilder:validation:Enum=v3;v4
type HelmVersion string

// The Helm versions.
const (
	HelmV3 HelmVersion = "v3"
	HelmV4 HelmVersion = "v4"
)

// HelmChart says where a chart comes from.
type HelmChart struct {
	// The repository or registry that serves the chart.
	Repository HelmRepository `json:"repository"`
}

// HelmRepository locates one version of a chart.
type HelmRepository struct {
	// The address of a chart repository (https://charts.example.com), or of the registry path under
	// which the chart is stored (oci://registry.example.com/charts).
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^(https?|oci)://`
	URL string `json:"url"`

	// The chart's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// One exact semantic version, such as 1.2.3. Ranges are not accepted.
	// +kubebuilder:validation:MinLength=5
	// +kubebuilder:validation:Pattern=`^v?(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`
	Version string `json:"version"`

	// Credentials for a private repository.
	// +optional
	Auth *HelmAuth `json:"auth,omitempty"`
}

// HelmAuth points to a repository's credentials.
type HelmAuth struct {
	// A Secret in the Template's namespace with the keys username and password, or token, or (for a
	// registry) .dockerconfigjson.
	SecretRef SecretRef `json:"secretRef"`
}

// SecretRef names a Secret in the namespace of the object that refers to it.
type SecretRef struct {
	// The Secret's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}
