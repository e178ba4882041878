package offline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// rights holds the verbs for each resource, and the names for each verb that is limited to some.
type rights struct {
	verbs map[schema.GroupResource]sets.Set[string]
	names map[namedRight]sets.Set[string]
}

type namedRight struct{ group, resource, verb string }

// objectsRole returns the ClusterRole that the operator needs for these outputs.
func objectsRole(outputs []*Output, warn func(string)) *unstructured.Unstructured {
	r := rights{verbs: map[schema.GroupResource]sets.Set[string]{}, names: map[namedRight]sets.Set[string]{}}
	templates := sets.Set[string]{}
	for _, out := range outputs {
		// The role keeps its name when a child's Template is added to the files.
		if !out.child {
			templates.Insert(out.Template)
		}
		r.add(out)
		if out.asAccount && out.account == "" {
			warn("Template " + out.Template + " applies as its instances' accounts; give an instance with -f to add the right to impersonate its account")
		}
	}
	return operatorRole(strings.Join(sets.List(templates), ":"), r.rules())
}

// operatorRole returns a ClusterRole whose label adds it to the operator's rights.
func operatorRole(name string, rules []rbacv1.PolicyRule) *unstructured.Unstructured {
	role := clusterRole(name, rules)
	role.SetLabels(map[string]string{inventory.Prefix + "aggregate-to-operator": "true"})
	return role
}

func clusterRole(name string, rules []rbacv1.PolicyRule) *unstructured.Unstructured {
	role := &unstructured.Unstructured{Object: map[string]any{"rules": rules}}
	role.SetGroupVersionKind(object.ClusterRole.WithVersion("v1"))
	// The colon keeps it apart from the shipped roles, whatever the Templates are called.
	role.SetName("template-operator:" + name)
	return role
}

func (r rights) add(out *Output) {
	allow := func(gvk schema.GroupVersionKind, verbs ...string) {
		kind, _ := out.kinds.Find(gvk) // An offline catalog finds every kind.
		resource := kind.Resource.GroupResource()
		r.verbs[resource] = r.verbs[resource].Union(sets.New(verbs...))
	}
	for _, gvk := range out.reads {
		allow(gvk, "get", "list", "watch")
	}
	if out.account != "" {
		r.allowNamed(namedRight{"", "serviceaccounts", "impersonate"}, out.account)
	}
	for i, u := range out.Objects {
		if i >= out.crds {
			allow(u.GroupVersionKind(), "get", "list", "watch", "patch", "delete")
		}
		if !out.asAccount {
			allow(u.GroupVersionKind(), "create")
			r.allowGranting(u)
		}
	}
}

// allowGranting lets the operator hand out rights that it does not hold, through these roles alone.
func (r rights) allowGranting(u *unstructured.Unstructured) {
	verb, kind, name := "escalate", u.GetKind(), u.GetName()
	if strings.HasSuffix(kind, "Binding") {
		role, _, _ := unstructured.NestedStringMap(u.Object, "roleRef")
		verb, kind, name = "bind", role["kind"], role["name"]
	}
	if u.GroupVersionKind().Group == rbacv1.GroupName && name != "" {
		r.allowNamed(namedRight{rbacv1.GroupName, strings.ToLower(kind) + "s", verb}, name)
	}
}

func (r rights) allowNamed(right namedRight, name string) {
	r.names[right] = r.names[right].Union(sets.New(name))
}

// rules joins the resources of a group that have the same verbs.
func (r rights) rules() []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{}
	for _, resource := range slices.SortedFunc(maps.Keys(r.verbs), func(a, b schema.GroupResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	}) {
		verbs := sets.List(r.verbs[resource])
		i := slices.IndexFunc(rules, func(rule rbacv1.PolicyRule) bool {
			return rule.APIGroups[0] == resource.Group && slices.Equal(rule.Verbs, verbs)
		})
		if i < 0 {
			i, rules = len(rules), append(rules, rbacv1.PolicyRule{APIGroups: []string{resource.Group}, Verbs: verbs})
		}
		rules[i].Resources = append(rules[i].Resources, resource.Resource)
	}
	for _, right := range slices.SortedFunc(maps.Keys(r.names), func(a, b namedRight) int {
		return cmp.Or(cmp.Compare(a.resource, b.resource), cmp.Compare(a.verb, b.verb))
	}) {
		rules = append(rules, rbacv1.PolicyRule{
			APIGroups: []string{right.group}, Resources: []string{right.resource}, Verbs: []string{right.verb}, ResourceNames: sets.List(r.names[right]),
		})
	}
	return rules
}
