package v2alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Template describes a set of Kubernetes objects, as a Go template or a Helm chart, that
// TemplateInstances stamp into their namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tpl
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].reason`
// +kubebuilder:printcolumn:name="Instances",type=integer,JSONPath=`.status.instances.total`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.instances.updated`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.instances.ready`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.instances.healthy`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.instances.failed`
// +kubebuilder:printcolumn:name="Frozen behind",type=integer,JSONPath=`.status.instances.frozenBehind`,priority=1
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.conditions[?(@.type=="RolledOut")].reason`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Pinned",type=integer,JSONPath=`.status.instances.pinned`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
type Template struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to render, with which inputs, and for whom.
	Spec TemplateSpec `json:"spec"`
	// The outcome of the operator's checks.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status TemplateStatus `json:"status,omitzero"`
}

// TemplateList is a list of Templates.
//
// +kubebuilder:object:root=true
type TemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Template `json:"items"`
}

// TemplateSpec says what a Template renders, with which inputs, and for whom.
//
// +kubebuilder:validation:XValidation:rule="has(self.gotemplate) != has(self.helm)",message="set exactly one of gotemplate and helm"
type TemplateSpec struct {
	// What the Template is for, for the people who choose one. An edit starts no rollout.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Description string `json:"description,omitempty"`

	// A label for this form of the Template, such as "2" (quote a number). Setting it turns on history, and lets an
	// instance stay on an earlier version with templateRef.version. Change it with a change that instances must adapt to.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Version string `json:"version,omitempty"`

	// Versions that can no longer be pinned. An instance that names one follows the Template, as if it named none.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	RetiredVersions []string `json:"retiredVersions,omitempty"`

	// How many revisions the history keeps, the current one included. The default is 10. A revision that is pinned is
	// kept beyond it.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`

	// A Go text/template, with Sprig's functions, that prints YAML or JSON manifests separated by
	// "---". It sees .parameters, .instance.name, .instance.namespace and .instance.labels, and of the
	// instance's namespace .namespace.name, .namespace.labels and .namespace.annotations. A missing
	// key is an error, so read an optional one as {{ index .instance.labels "env" | default "dev" }}.
	// An object that names no namespace goes to the instance's. Set this or helm.
	// +optional
	GoTemplate string `json:"gotemplate,omitempty"`

	// A Helm chart to render. Set this or gotemplate.
	// +optional
	Helm *HelmSpec `json:"helm,omitempty"`

	// Publishes the Template as a Kubernetes kind of its own. Its spec has the parameters, and its status the
	// declared fields. Each object of the kind gets a TemplateInstance. An edit starts no rollout.
	// +optional
	API *APISpec `json:"api,omitempty"`

	// The inputs that the template reads from .parameters. Names must differ.
	// +optional
	Parameters []TemplateParameterDefinition `json:"parameters,omitempty"`

	// The namespaces in which instances of this Template are served. Left out or empty, that is only
	// the Template's own namespace.
	// +optional
	TargetNamespaces *TargetNamespaces `json:"targetNamespaces,omitempty"`

	// Who may make instances. Under "Sets", only a TemplateInstanceSet may, and under "Kind", only an
	// object of the kind in api. Any other instance is refused, and one that exists stops and keeps its
	// objects. An edit takes effect at once.
	// +kubebuilder:default=Anyone
	// +optional
	InstantiableBy InstantiableBy `json:"instantiableBy,omitempty"`

	// Whether rendered objects keep following the Template once they exist.
	// +optional
	Sync *SyncConfig `json:"sync,omitempty"`

	// Whose rights apply the rendered objects. "Operator" uses the operator's, and needs an author who
	// holds the verb escalate on templates, cluster-wide. "InstanceServiceAccount" impersonates the
	// account that each instance names in serviceAccountRef, and is open to any author.
	// +kubebuilder:default=Operator
	// +optional
	ApplyAs ApplyAs `json:"applyAs,omitempty"`

	// Lets an instance take over an existing object in its own namespace that belongs to no
	// controller, Helm release or other instance. An adopted object is left in place when the
	// instance is deleted, unless its deletion policy says Delete.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// Rules that say when a rendered object works, in place of the built-in verdict for its kind. An edit
	// takes effect at once, and starts no rollout.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Health []HealthRule `json:"health,omitempty"`

	// Values to copy from the live rendered objects to each instance's status.outputs.
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Outputs []TemplateOutput `json:"outputs,omitempty"`

	// Values of the Template's own design, to show in each instance's status.fields.
	// +optional
	Status *StatusSpec `json:"status,omitempty"`

	// Takes a change to the instances a few at a time, and stops when one of them breaks. Without
	// it, a change reaches every instance at once.
	// +optional
	Rollout *RolloutSpec `json:"rollout,omitempty"`

	// Limits how much of an instance one change may delete.
	// +optional
	Prune *PruneSpec `json:"prune,omitempty"`
}

// SyncMode returns the mode in force, which is off unless the spec says otherwise.
func (s *TemplateSpec) SyncMode() SyncMode {
	if s.Sync == nil || s.Sync.Mode == "" {
		return SyncModeOff
	}
	return s.Sync.Mode
}

// AppliesAsAccount reports whether objects are applied as each instance's ServiceAccount.
func (s *TemplateSpec) AppliesAsAccount() bool { return s.ApplyAs == ApplyAsInstanceServiceAccount }

// InstantiableBy says who may make instances of a Template.
//
// +kubebuilder:validation:Enum=Anyone;Sets;Kind
type InstantiableBy string

// Those who can make instances.
const (
	InstantiableByAnyone InstantiableBy = "Anyone"
	InstantiableBySets   InstantiableBy = "Sets"
	InstantiableByKind   InstantiableBy = "Kind"
)

// ApplyAs names the identity that applies rendered objects.
//
// +kubebuilder:validation:Enum=Operator;InstanceServiceAccount
type ApplyAs string

// The identities that can apply.
const (
	ApplyAsOperator               ApplyAs = "Operator"
	ApplyAsInstanceServiceAccount ApplyAs = "InstanceServiceAccount"
)

// TemplateParameterDefinition declares one input of a Template.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.required) && self.required && has(self.disableOverride) && self.disableOverride)",message="required and disableOverride cannot both be true: no instance could satisfy them"
type TemplateParameterDefinition struct {
	// The key under .parameters.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Former names. An instance or a set may still give the parameter under one of them, and is warned.
	// The template reads it under name alone.
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MinLength=1
	// +optional
	Aliases []string `json:"aliases,omitempty"`

	// What the parameter means, for the people who write instances.
	// +optional
	Description string `json:"description,omitempty"`

	// Marks the parameter as on its way out, and says what to do instead. Whoever sets it gets this
	// message as a warning.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Deprecated string `json:"deprecated,omitempty"`

	// The default: any JSON value that fits the type. Without one, an optional parameter is "",
	// false, [] or {}, and the Template's dry run is skipped.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`

	// Where in the Template's own namespace to read the default, in place of value. The operator reads it
	// with its own account and keeps it current, and the Template's author must be able to read it too.
	// This hands the value to everyone who may instantiate the Template.
	// +optional
	ValueFrom *ValueFrom `json:"valueFrom,omitempty"`

	// The type that values are converted to: "3" becomes a number, "false" a bool, and JSON or YAML
	// text an array or object. Without a type, a value reaches the template as it was written.
	// +optional
	Type ParameterType `json:"type,omitempty"`

	// The only values allowed, compared after conversion.
	// +optional
	Enum []apiextensionsv1.JSON `json:"enum,omitempty"`

	// An RE2 regular expression that the value's text must match. It matches anywhere in the text
	// unless it is anchored with ^ and $.
	// +optional
	Pattern string `json:"pattern,omitempty"`

	// An OpenAPI v3 schema, as in a CustomResourceDefinition, that the value must fit after conversion:
	// {type: integer, minimum: 1}, or the shape of an object. It takes no default and no
	// x-kubernetes-validations.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Schema *apiextensionsv1.JSON `json:"schema,omitempty"`

	// Lets line breaks in a value from an instance or a source add objects, keys and list items to the
	// output, and lets `{{` into a chart's values. Whoever can set such a parameter, or edit its source, can
	// render anything, with this Template's rights.
	// +optional
	Raw bool `json:"raw,omitempty"`

	// Makes every instance give a value, even if there is a default.
	// +optional
	Required bool `json:"required,omitempty"`

	// Shows the value in each instance's status.resolvedParameters. A value read from a Secret is
	// never shown.
	// +optional
	ExposeInStatus bool `json:"exposeInStatus,omitempty"`

	// Fixes the parameter at its default: an instance that sets it fails.
	// +optional
	DisableOverride bool `json:"disableOverride,omitempty"`
}

// ParameterType is the type that a parameter's value is converted to.
//
// +kubebuilder:validation:Enum=string;number;bool;array;object
type ParameterType string

// The parameter types.
const (
	ParameterTypeString ParameterType = "string"
	ParameterTypeNumber ParameterType = "number"
	ParameterTypeBool   ParameterType = "bool"
	ParameterTypeArray  ParameterType = "array"
	ParameterTypeObject ParameterType = "object"
)

// TargetNamespaces admits a namespace that is allowed by name or matches the selector, unless it is
// denied by name.
type TargetNamespaces struct {
	// Namespaces allowed or denied by name.
	// +optional
	Explicit *AllowDeny `json:"explicit,omitempty"`

	// Admits the namespaces whose labels match. An empty selector matches all of them.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// AllowDeny names namespaces to admit and to refuse.
type AllowDeny struct {
	// Namespaces to admit.
	// +optional
	Allow *NamespaceNames `json:"allow,omitempty"`

	// Namespaces to refuse, whatever allow and selector say. With neither of those, every other
	// namespace is admitted.
	// +optional
	Deny *NamespaceNames `json:"deny,omitempty"`
}

// NamespaceNames is a set of namespaces.
type NamespaceNames struct {
	// Exact names, or "*" for every namespace.
	// +optional
	Literal []string `json:"literal,omitempty"`
}

// SyncConfig says how closely rendered objects follow the Template.
type SyncConfig struct {
	// "off" applies once and then leaves the objects alone (quote it: YAML reads a bare off as false).
	// "revert" applies every change, and undoes other people's edits and deletions.
	// "strict" does the same, and refuses those edits and deletions at admission.
	// +kubebuilder:default="off"
	// +optional
	Mode SyncMode `json:"mode,omitempty"`

	// Fields that get their rendered value at creation and may then be changed freely, in any
	// rendered object. Examples: spec.replicas, spec.template.spec.containers[].env,
	// spec.ports[0].nodePort, metadata.annotations["example.com/owner"].
	// +optional
	IgnoreFields []string `json:"ignoreFields,omitempty"`
}

// SyncMode is a level of drift protection.
//
// +kubebuilder:validation:Enum=off;revert;strict
type SyncMode string

// The sync modes.
const (
	SyncModeOff    SyncMode = "off"
	SyncModeRevert SyncMode = "revert"
	SyncModeStrict SyncMode = "strict"
)

// TemplateStatus is the outcome of the operator's checks on a Template.
type TemplateStatus struct {
	// The metadata.generation that this status describes, or -1 until the operator has looked.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Valid, Invalid (the spec needs fixing) or Error (something outside it failed).
	// +optional
	Phase TemplatePhase `json:"phase,omitempty"`

	// The result of each check, with the cause of any failure.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The chart that spec.helm resolved to.
	// +optional
	Chart *ChartStatus `json:"chart,omitempty"`

	// How the Template's instances are doing.
	// +optional
	Instances *InstanceCounts `json:"instances,omitempty"`

	// Where a staged rollout stands.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// The revisions that are kept, oldest first. Setting spec.version turns it on.
	// +optional
	History []PublishedRevision `json:"history,omitempty"`

	// The versions that can be pinned, oldest first.
	// +optional
	Versions []VersionStatus `json:"versions,omitempty"`
}

// TemplatePhase sums up a Template's conditions.
//
// +kubebuilder:validation:Enum=Valid;Invalid;Error
type TemplatePhase string

// The phases of a Template.
const (
	TemplatePhaseValid   TemplatePhase = "Valid"
	TemplatePhaseInvalid TemplatePhase = "Invalid"
	TemplatePhaseError   TemplatePhase = "Error"
)
