package v2alpha1

// TemplateOutput copies values from live rendered objects to an instance's status.outputs. It reads
// one object (from), every object of a kind (fromAll), or each item of a list in one object (from
// with forEach).
//
// +kubebuilder:validation:XValidation:rule="has(self.from) != has(self.fromAll)",message="set exactly one of from and fromAll"
// +kubebuilder:validation:XValidation:rule="!has(self.forEach) || has(self.from)",message="forEach needs from"
// +kubebuilder:validation:XValidation:rule="!has(self.forEach) || has(self.keyTemplate)",message="forEach needs keyTemplate"
type TemplateOutput struct {
	// Identifies this entry in messages, and must differ from the other entries' names. The keys of
	// status.outputs come from fields, not from here.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z][a-zA-Z0-9]*$`
	Name string `json:"name"`

	// The one rendered object to read.
	// +optional
	From *OutputSourceRef `json:"from,omitempty"`

	// The kind whose rendered objects are all read.
	// +optional
	FromAll *OutputSourceAll `json:"fromAll,omitempty"`

	// A JSONPath in braces to a list of objects inside the from object, such as {.spec.ports}. Fields
	// are then read from each item, and keyTemplate may use {.__index}, which counts from 0.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ForEach string `json:"forEach,omitempty"`

	// A JSONPath template that gives each value's key. The default is {.metadata.name}, or
	// {.metadata.namespace}/{.metadata.name} for fromAll on a namespaced kind. forEach has no default.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	KeyTemplate string `json:"keyTemplate,omitempty"`

	// The values to read from each object or item.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Fields []OutputField `json:"fields"`
}

// OutputSourceRef picks one of an instance's rendered objects.
//
// +kubebuilder:validation:XValidation:rule="self.kind != 'Secret'",message="outputs cannot read a Secret: whoever can get the instance would see it"
type OutputSourceRef struct {
	// The object's API version, such as apps/v1.
	// +kubebuilder:validation:MaxLength=253
	APIVersion string `json:"apiVersion"`

	// The object's kind. Secret is not allowed.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// The object's name, as a JSONPath template over .parameters, .instance and .namespace, such as
	// {.instance.name}-web. Under sync.mode off, a parameter used here needs exposeInStatus, since a
	// frozen instance remembers no other.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`

	// The object's namespace, as a template like name. The default is the instance's. A
	// cluster-scoped kind ignores it.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// OutputSourceAll picks an instance's rendered objects of one kind.
//
// +kubebuilder:validation:XValidation:rule="self.kind != 'Secret'",message="outputs cannot read a Secret: whoever can get the instance would see it"
type OutputSourceAll struct {
	// The objects' API version, such as apps/v1.
	// +kubebuilder:validation:MaxLength=253
	APIVersion string `json:"apiVersion"`

	// The objects' kind. Secret is not allowed.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Keeps only the objects in this namespace, given as a JSONPath template over .parameters,
	// .instance and .namespace. Without it, those in every namespace count.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// OutputField is one value to publish.
type OutputField struct {
	// The key under status.outputs. No other field of any output in the Template may have it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z][a-zA-Z0-9]*$`
	Name string `json:"name"`

	// A JSONPath in braces, such as {.spec.clusterIP}. A scalar is published as text, and a list or
	// object as JSON.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	JSONPath string `json:"jsonPath"`
}
