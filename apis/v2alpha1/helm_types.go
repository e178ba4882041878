package v2alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HelmSpec names a chart and the values to render it with.
type HelmSpec struct {
	// The chart to render.
	Chart HelmChart `json:"chart"`

	// What the chart sees as .Release.Name. The default is the instance's name, cut and hashed if it
	// is longer than 53 characters.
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

	// "Run" runs the chart's install and upgrade hooks, once for each change of the chart or its
	// values. "Skip" runs none. Test, delete and rollback hooks never run.
	// +kubebuilder:default=Run
	// +optional
	Hooks HookPolicy `json:"hooks,omitempty"`

	// Changes to what the chart renders, hooks included, made in this order. Editing them runs no hook.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Patches []HelmPatch `json:"patches,omitempty"`

	// Lets an instance take over the objects of the Helm release that has its release name in its
	// namespace. They keep their UIDs, and are left in place when the instance is deleted, unless their
	// deletion policy says Delete.
	// +optional
	TakeOver bool `json:"takeOver,omitempty"`
}

// HookPolicy says whether a chart's hooks run.
//
// +kubebuilder:validation:Enum=Run;Skip
type HookPolicy string

// The hook policies.
const (
	HooksRun  HookPolicy = "Run"
	HooksSkip HookPolicy = "Skip"
)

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

	// Accepts only these bytes of that version: "sha256:" and the hash of the archive, as status.chart.digest
	// shows it. For a registry it may also be the digest of the manifest, which helm push prints.
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	// +optional
	Digest string `json:"digest,omitempty"`

	// Credentials for a private repository.
	// +optional
	Auth *HelmAuth `json:"auth,omitempty"`

	// Reaches an oci:// registry without TLS.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// HelmAuth points to a repository's credentials.
type HelmAuth struct {
	// A Secret in the Template's namespace with the keys username and password, or token, or (for a
	// registry) .dockerconfigjson or .dockercfg. The key ca.crt adds a private certificate authority.
	SecretRef SecretRef `json:"secretRef"`
}

// SecretRef names a Secret in the namespace of the object that refers to it.
type SecretRef struct {
	// The Secret's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// ChartStatus identifies the chart that was pulled.
type ChartStatus struct {
	// The version, as the repository spells it.
	Version string `json:"version"`
	// The SHA-256 digest of the chart's archive.
	Digest string `json:"digest"`

	// The repository's URL and the chart's name.
	// +optional
	Source string `json:"source,omitempty"`

	// The revision that the spec forms with these bytes.
	// +optional
	Revision string `json:"revision,omitempty"`

	// The value of the refresh annotation that the chart was last fetched for.
	// +optional
	Refresh string `json:"refresh,omitempty"`
}

// HookStatus records how far a chart's hooks have got, so that none runs twice.
type HookStatus struct {
	// An opaque digest of the chart and values that this run of the hooks is for.
	Inputs string `json:"inputs"`

	// The number of this run, retries included.
	// +optional
	Run int32 `json:"run,omitempty"`

	// True if the run is of the upgrade hooks, and false if it is of the install hooks.
	// +optional
	Upgrade bool `json:"upgrade,omitempty"`

	// The revision of the Helm release: 1 until an install completes, and one more for each change of inputs after that.
	// +optional
	Revision int32 `json:"revision,omitempty"`

	// The value of the retry-hooks annotation that this run answers.
	// +optional
	Retry string `json:"retry,omitempty"`

	// How many hooks have succeeded, the pre hooks counted first.
	// +optional
	Succeeded int32 `json:"succeeded,omitempty"`

	// When the next hook was started, if it has been.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// Why the next hook failed, if it did.
	// +optional
	Failure string `json:"failure,omitempty"`

	// True once the run is over.
	// +optional
	Complete bool `json:"complete,omitempty"`
}
