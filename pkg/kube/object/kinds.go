package object

import "k8s.io/apimachinery/pkg/runtime/schema"

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
)

// Kinds that get special treatment.
var (
	Namespace          = schema.GroupKind{Kind: "Namespace"}
	Secret             = schema.GroupKind{Kind: "Secret"}
	ConfigMap          = schema.GroupKind{Kind: "ConfigMap"}
	CRD                = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Job                = schema.GroupKind{Group: "batch", Kind: "Job"}
	ClusterRole        = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}
	RoleBinding        = schema.GroupKind{Group: rbacGroup, Kind: "RoleBinding"}
	ClusterRoleBinding = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRoleBinding"}
)

// Stage places a kind in the order of applying. Disposal takes the reverse order.
type Stage int

const (
	stageDefinitions Stage = iota
	stageAccounts
	stageRoles
	stageBindings
	stageConfig
	stageRest
	// Webhooks come last, because one whose server is not applied yet would block everything after it.
	stageWebhooks
)

var stages = map[schema.GroupKind]Stage{
	Namespace:                        stageDefinitions,
	CRD:                              stageDefinitions,
	{Kind: "ServiceAccount"}:         stageAccounts,
	{Group: rbacGroup, Kind: "Role"}: stageRoles,
	ClusterRole:                      stageRoles,
	RoleBinding:                      stageBindings,
	ClusterRoleBinding:               stageBindings,
	Secret:                           stageConfig,
	ConfigMap:                        stageConfig,
	{Kind: "ResourceQuota"}:          stageConfig,
	{Kind: "LimitRange"}:             stageConfig,

	// A pod must not start unprotected, and it is told only of the Services that exist by then.
	{Group: "networking.k8s.io", Kind: "NetworkPolicy"}: stageConfig,
	{Kind: "Service"}: stageConfig,

	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}: stageConfig,
	{Group: "storage.k8s.io", Kind: "StorageClass"}:     stageConfig,

	{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}:     stageWebhooks,
	{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}:   stageWebhooks,
	{Group: admissionGroup, Kind: "ValidatingAdmissionPolicyBinding"}: stageWebhooks,
}

// Stage returns the stage in which the object is applied.
func (id ID) Stage() Stage {
	if stage, ok := stages[id.GroupKind()]; ok {
		return stage
	}
	return stageRest
}
