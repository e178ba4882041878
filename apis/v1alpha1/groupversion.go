// Package v1alpha1 holds the types of the templates.stakater.com/v1alpha1 API.
//
// +kubebuilder:object:generate=true
// +groupName=templates.stakater.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "templates.stakater.com", Version: "v1alpha1"}

// This API's kinds.
const (
	KindTemplate        = "Template"
	KindInstance        = "TemplateInstance"
	KindClusterInstance = "ClusterTemplateInstance"
)

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Template{}, &TemplateList{}, &TemplateInstance{}, &TemplateInstanceList{},
		&ClusterTemplateInstance{}, &ClusterTemplateInstanceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

const (
	// TenantLabel is the label of a namespace that holds the predefined parameter TENANT.
	TenantLabel = "stakater.com/tenant"
	// IgnoreUpdatesLabel stops the repair of drift on the rendered object that has it, with any value.
	IgnoreUpdatesLabel = "multi-tenant-operator/ignore-resource-updates"
)

// The reasons why a deployment fails.
const (
	ReasonTemplateNotFound       = "TemplateNotFound"
	ReasonReplaceParameters      = "ErrorReplaceParameters"
	ReasonRenderingGoTemplate    = "ErrorRenderingGoTemplate"
	ReasonParsingGoTemplate      = "ErrorParsingGoTemplate"
	ReasonMappingResources       = "ErrorMappingResources"
	ReasonParsingManifests       = "ErrorParsingManifests"
	ReasonRenderingHelmChart     = "ErrorRenderingHelmChart"
	ReasonApplyingResources      = "ErrorApplyingResources"
	ReasonGeneratedValueConflict = "GeneratedValueConflict"
)

// ConditionReady says whether an instance is deployed to its namespace, or to every one that it selects.
const ConditionReady = "Ready"

// The reasons of ConditionReady, beside those of a failed deployment.
const (
	ReasonDeployed        = "Deployed"
	ReasonDeploying       = "Deploying"
	ReasonInvalidSelector = "InvalidSelector"
)
