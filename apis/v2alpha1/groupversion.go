// Package v2alpha1 holds the types of the templates.v2.stakater.com/v2alpha1 API.
//
// +kubebuilder:object:generate=true
// +groupName=templates.v2.stakater.com
package v2alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "templates.v2.stakater.com", Version: "v2alpha1"}

// The kind of sets, and their resource.
const (
	KindSet      = "TemplateInstanceSet"
	ResourceSets = "templateinstancesets"
)

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Template{}, &TemplateList{}, &TemplateInstance{}, &TemplateInstanceList{}, &TemplateInstanceSet{}, &TemplateInstanceSetList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

const prefix = "templates.v2.stakater.com/"

// Finalizers on this API's own kinds.
const (
	// TemplateFinalizer keeps a Template while instances depend on it.
	TemplateFinalizer = prefix + "finalizer"
	// InstanceFinalizer keeps a TemplateInstance until its objects are disposed of.
	InstanceFinalizer = prefix + "template-instance"
	// SetFinalizer keeps a TemplateInstanceSet until its instances are deleted or released.
	SetFinalizer = prefix + "template-instance-set"
)

// Annotations that the operator keeps on a TemplateInstance, because backups drop status.
const (
	// TrackedGVKsAnnotation mirrors status.trackedGVKs, separated by commas.
	TrackedGVKsAnnotation = prefix + "tracked-gvks"
	// FrozenAnnotation records, as JSON, that the instance froze under sync.mode off.
	FrozenAnnotation = prefix + "frozen"
)

// RegenerateAnnotation replaces a TemplateInstance's generated values when it is set to a new value.
const RegenerateAnnotation = prefix + "regenerate"

// ApprovePruneAnnotation approves, on a TemplateInstance or a TemplateInstanceSet, the deletions whose digest it holds.
const ApprovePruneAnnotation = prefix + "approve-prune"

// RefreshAnnotation has a Template's chart fetched again when it is set to a new value.
const RefreshAnnotation = prefix + "refresh"

// RetryHooksAnnotation runs a TemplateInstance's failed hook again when it is set to a new value.
const RetryHooksAnnotation = prefix + "retry-hooks"
