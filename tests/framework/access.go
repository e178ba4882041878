package framework

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func (e *Environment) allows(t *testing.T, user string, right authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right}}
	require.NoError(t, e.Client.Create(t.Context(), review))
	return review.Status.Allowed
}

// AwaitAccess waits until the API server allows a user a right, or until it denies it.
func (e *Environment) AwaitAccess(t *testing.T, user string, right authorizationv1.ResourceAttributes, allowed bool) {
	t.Helper()
	Eventually(t, func() error {
		if e.allows(t, user, right) != allowed {
			return fmt.Errorf("whether %s may %s %s is still %t", user, right.Verb, right.Resource, !allowed)
		}
		return nil
	})
}

// AwaitAccess waits until the API server allows a user a right, or until it denies it.
func (ns *Namespace) AwaitAccess(user string, right authorizationv1.ResourceAttributes, allowed bool) {
	ns.T.Helper()
	Cluster.AwaitAccess(ns.T, user, right, allowed)
}

// Grant lets the operator use a resource, by default with every verb that managing it takes. A
// grant is cluster-wide and lasts, so a test of a missing right needs a kind of its own.
func (ns *Namespace) Grant(group, resource string, verbs ...string) {
	ns.T.Helper()
	if len(verbs) == 0 {
		verbs = []string{"get", "list", "watch", "create", "patch", "delete"}
	}
	group = ns.Expand(group)
	name := metav1.ObjectMeta{Name: fmt.Sprintf("%s-grant-%d", ns.Home, NextID())}
	require.NoError(ns.T, Cluster.Client.Create(ns.T.Context(), &rbacv1.ClusterRole{
		ObjectMeta: name,
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}},
	}))
	require.NoError(ns.T, Cluster.Client.Create(ns.T.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: controlplane.OperatorUser}},
	}))
	right := authorizationv1.ResourceAttributes{Verb: verbs[len(verbs)-1], Group: group, Resource: resource}
	ns.AwaitAccess(controlplane.OperatorUser, right, true)
}

// OperatorMay asks the API server whether the operator has a right in all namespaces.
func (ns *Namespace) OperatorMay(verb, group, resource string) bool {
	ns.T.Helper()
	return Cluster.allows(ns.T, controlplane.OperatorUser, authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource})
}

// BindRole binds a ClusterRole in a namespace or, for "", in all, and waits until it gives a right.
func (ns *Namespace) BindRole(scope, user, role string, right authorizationv1.ResourceAttributes) {
	ns.T.Helper()
	name := metav1.ObjectMeta{Name: fmt.Sprintf("%s-binding-%d", ns.Home, NextID()), Namespace: scope}
	ref, subjects := rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, []rbacv1.Subject{{Kind: "User", Name: user}}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: ref, Subjects: subjects}
	if scope == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: ref, Subjects: subjects}
	}
	require.NoError(ns.T, Cluster.Client.Create(ns.T.Context(), binding))
	right.Namespace = scope
	ns.AwaitAccess(user, right, true)
}

// Permit gives a user verbs, separated by commas, on "resource" or "resource.group", in a namespace or,
// for "", in all. Any names narrow the grant to those objects.
func (ns *Namespace) Permit(scope, user, verbs, resource string, names ...string) {
	ns.T.Helper()
	resource, group, _ := strings.Cut(ns.Expand(resource), ".")
	rule := rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: strings.Split(verbs, ","), ResourceNames: names}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-role-%d", ns.Home, NextID())}, Rules: []rbacv1.PolicyRule{rule}}
	require.NoError(ns.T, Cluster.Client.Create(ns.T.Context(), role))
	right := authorizationv1.ResourceAttributes{Verb: rule.Verbs[0], Group: group, Resource: resource}
	if len(names) > 0 {
		right.Name = names[0]
	}
	ns.BindRole(scope, user, role.Name, right)
}

// ReaderAccount creates a ServiceAccount that the operator, by a grant of its own, may impersonate.
// It returns the account's user name.
func (ns *Namespace) ReaderAccount(name string) string {
	ns.T.Helper()
	ns.Apply(Manifest("ServiceAccount", "name: "+name, ""))
	ns.PermitImpersonation(name)
	return "system:serviceaccount:" + ns.Name + ":" + name
}

// PermitImpersonation lets the operator impersonate a ServiceAccount of this namespace.
func (ns *Namespace) PermitImpersonation(account string) (revoke func()) {
	ns.T.Helper()
	return ns.PermitUser(controlplane.OperatorUser, "serviceaccounts/"+account, "impersonate")
}

// PermitUser gives a user rights on a core resource, or on one "resource/name", in this namespace
// alone. Both it and the function that it returns wait until the API server acts on the change.
func (ns *Namespace) PermitUser(user, target string, verbs ...string) (revoke func()) {
	ns.T.Helper()
	resource, name, _ := strings.Cut(target, "/")
	role := fmt.Sprintf("permit-%d", NextID())
	ns.Apply(Manifest("Role", "name: "+role,
		fmt.Sprintf("rules: [{apiGroups: [''], resources: [%s], resourceNames: [%s], verbs: [%s]}]", resource, name, strings.Join(verbs, ", "))) +
		Manifest("RoleBinding", "name: "+role, fmt.Sprintf("roleRef: {kind: Role, name: %s}\nsubjects: [{kind: User, name: '%s'}]", role, user)))
	right := authorizationv1.ResourceAttributes{Namespace: ns.Name, Resource: resource, Name: name, Verb: verbs[0]}
	ns.AwaitAccess(user, right, true)
	return func() {
		ns.T.Helper()
		ns.Object("RoleBinding", role).Delete()
		ns.AwaitAccess(user, right, false)
	}
}
