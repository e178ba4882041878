package offline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Roles returns, after a Render, the operator's role for the outputs, and the roles for each published kind.
func (r *Renderer) Roles(outputs []*Output) (roles []*unstructured.Unstructured) {
	if len(outputs) > 0 {
		roles = append(roles, objectsRole(outputs, r.Warn))
	}
	for _, kind := range slices.SortedFunc(maps.Values(r.kinds), func(a, b typedkind.Kind) int { return strings.Compare(a.CRDName(), b.CRDName()) }) {
		read := []string{"get", "list", "watch"}
		roles = append(roles,
			// It is a role of its own, so that applying it without the one above takes no right away.
			operatorRole(kind.CRDName()+":operator", kind.OperatorRules()),
			tenantRole(kind, "view", read),
			tenantRole(kind, "edit", append(read, "create", "update", "patch", "delete", "deletecollection")))
	}
	return roles
}

// tenantRole is not aggregated to view, edit or admin: that would give the kind to every editor of a namespace, and
// leave nothing for RBAC on the kind to decide.
func tenantRole(kind typedkind.Kind, access string, verbs []string) *unstructured.Unstructured {
	role := clusterRole(kind.CRDName()+":"+access, []rbacv1.PolicyRule{{APIGroups: []string{kind.GVK.Group}, Resources: []string{kind.Plural}, Verbs: verbs}})
	role.SetAnnotations(map[string]string{"kubernetes.io/description": fmt.Sprintf(
		"Nobody has this role until you bind it. To let a group %s %s in one namespace, run:\n"+
			"kubectl create rolebinding %[2]s-%[1]s --clusterrole=%[3]s --group=GROUP -n NAMESPACE\n", access, kind.Plural, role.GetName())})
	return role
}

// awaitsValues reports, with a warning, whether a Template that is rendered alone for its roles publishes a kind and lacks
// a required value. The kind's roles are needed before anybody can make an object of it.
func (r *Renderer) awaitsValues(subject *input.Object) bool {
	kind, publishes := subject.Publishes()
	template := &v2alpha1.Template{}
	if !r.ForRole || !publishes || subject.Into(template) != nil {
		return false
	}
	var missing []string
	for _, p := range template.Spec.Parameters {
		if set := r.settings.override(nil, p); len(set) == 0 && p.Required && p.Value == nil && p.ValueFrom == nil {
			missing = append(missing, p.Name)
		}
	}
	if len(missing) > 0 {
		r.Warn(fmt.Sprintf("the roles cover the kind %s, and not the objects of Template %s, which needs a value for %s; "+
			"to cover those too, give an object of that kind %s, or the values %s",
			kind.GVK.Kind, template.Name, messages.List(missing, ", "), r.Words.ForObject, r.Words.ForValue))
	}
	return len(missing) > 0
}
