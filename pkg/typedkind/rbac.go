package typedkind

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// OperatorRules returns the rights that the operator needs for this kind, beside the shipped ones. They let it delete
// neither the CRD nor a typed object.
func (k Kind) OperatorRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		// Server-side apply names the CRD even when it creates it, so create can be limited too.
		{APIGroups: []string{object.CRD.Group}, Resources: []string{"customresourcedefinitions"}, ResourceNames: []string{k.CRDName()}, Verbs: []string{"create", "patch"}},
		{APIGroups: []string{k.GVK.Group}, Resources: []string{k.Plural}, Verbs: []string{"get", "list", "watch", "patch"}},
		{APIGroups: []string{k.GVK.Group}, Resources: []string{k.Plural + "/status"}, Verbs: []string{"patch"}},
	}
}
