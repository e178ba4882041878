package v2alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// StatusSpec declares the values that each instance shows under status.fields.
type StatusSpec struct {
	// The fields, after any included ones. Of several entries with one path, the first that matches
	// gives the value.
	// +kubebuilder:validation:MaxItems=200
	// +optional
	Fields []StatusField `json:"fields,omitempty"`

	// A file with a list of fields, relative to the Template's own file. The CLI's build command
	// replaces it with those fields; a Template that reaches the cluster with it is invalid.
	// +optional
	Include string `json:"include,omitempty"`

	// A ConfigMap key, in the Template's namespace, that holds a list of fields. Instances follow
	// its changes.
	// +optional
	IncludeFrom *StatusInclude `json:"includeFrom,omitempty"`

	// HTTP GET checks whose results the fields can read under .external.
	// +kubebuilder:validation:MaxItems=10
	// +optional
	External []ExternalCheck `json:"external,omitempty"`
}

// StatusInclude names one key of a ConfigMap in the Template's namespace.
type StatusInclude struct {
	// The ConfigMap's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// The key whose value is a YAML document with a list called fields.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// StatusField is one way for a path under status.fields to get its value. An entry with neither when
// nor or is written only after a successful reconcile, and keeps its last value after a failed one.
type StatusField struct {
	// Where the value goes, with dots between levels: database.host is status.fields.database.host.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Path string `json:"path"`

	// Text, or a Go template over .metadata, .status, .instance, .namespace, .parameters (also called .spec),
	// .outputs, .external and .children. A missing value prints as nothing.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Value string `json:"value,omitempty"`

	// The type that the value is stored as. The default is string. An empty int, float or bool is
	// left out.
	// +optional
	Type StatusFieldType `json:"type,omitempty"`

	// Conditions that must all hold.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	When []FieldCondition `json:"when,omitempty"`

	// Conditions of which at least one must hold, besides all of when.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Or []FieldCondition `json:"or,omitempty"`
}

// StatusFieldType is the JSON type of a declared field.
//
// +kubebuilder:validation:Enum=string;int;float;bool
type StatusFieldType string

// The types of a declared field.
const (
	StatusFieldString StatusFieldType = "string"
	StatusFieldInt    StatusFieldType = "int"
	StatusFieldFloat  StatusFieldType = "float"
	StatusFieldBool   StatusFieldType = "bool"
)

// FieldCondition tests the text of one value, which is "" if the value is missing. It needs at least
// one operator, and holds when all of its operators do. Any operand but a regex may be a Go template.
type FieldCondition struct {
	// The value to test: a dot path such as external.ping.status, or a Go template.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Field string `json:"field"`

	// Holds if the value has the same text as this string, number or boolean.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Equals *apiextensionsv1.JSON `json:"equals,omitempty"`

	// Holds if the value's text differs from that of this string, number or boolean.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	NotEquals *apiextensionsv1.JSON `json:"notEquals,omitempty"`

	// Holds if this text occurs in the value.
	// +optional
	Contains *string `json:"contains,omitempty"`

	// Holds if this text does not occur in the value.
	// +optional
	NotContains *string `json:"notContains,omitempty"`

	// Holds if the value starts with this text.
	// +optional
	Prefix *string `json:"prefix,omitempty"`

	// Holds if the value ends with this text.
	// +optional
	Suffix *string `json:"suffix,omitempty"`

	// Holds if this RE2 regular expression matches anywhere in the value.
	// +optional
	Regex *string `json:"regex,omitempty"`

	// When true, holds if the value is neither missing nor "". When false, the reverse.
	// +optional
	Exists *bool `json:"exists,omitempty"`

	// When true, holds if the value is missing or "". When false, the reverse.
	// +optional
	NotExists *bool `json:"notExists,omitempty"`

	// Holds if the value equals one of these strings, numbers or booleans.
	// +kubebuilder:validation:MinItems=1
	// +optional
	In []apiextensionsv1.JSON `json:"in,omitempty"`

	// Holds if the value equals none of these strings, numbers or booleans.
	// +kubebuilder:validation:MinItems=1
	// +optional
	NotIn []apiextensionsv1.JSON `json:"notIn,omitempty"`

	// Holds if the value is above this number. A missing value fails every numeric test.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	GreaterThan *apiextensionsv1.JSON `json:"greaterThan,omitempty"`

	// Holds if the value is at least this number.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	GreaterThanOrEqual *apiextensionsv1.JSON `json:"greaterThanOrEqual,omitempty"`

	// Holds if the value is below this number.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	LessThan *apiextensionsv1.JSON `json:"lessThan,omitempty"`

	// Holds if the value is at most this number.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	LessThanOrEqual *apiextensionsv1.JSON `json:"lessThanOrEqual,omitempty"`
}

// ExternalCheck is an HTTP GET that the operator repeats for each instance.
type ExternalCheck struct {
	// The key under .external, which then has status, called, error and body, all strings.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// An http or https URL, as a Go template like a field's value. Its host must be a Service with a
	// selector in the instance's namespace, or be listed in the operator's --external-hosts.
	// Redirects are not followed.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	URL string `json:"url"`

	// The pause between requests, such as 10s or 5m. The default is 30s, and less than 1s counts as 1s.
	// +optional
	Interval string `json:"interval,omitempty"`

	// How long to wait for an answer, at most 30s. The default is 5s.
	// +optional
	Timeout string `json:"timeout,omitempty"`

	// Conditions that must all hold for the check to run. They may read earlier checks.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	When []FieldCondition `json:"when,omitempty"`
}
