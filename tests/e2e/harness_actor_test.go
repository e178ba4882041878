package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

const (
	strictMode     = "sync: {mode: strict}\n"
	appliedAsOwn   = "applyAs: InstanceServiceAccount\n"
	webhookRefusal = "denied the request"
)

// actor is a user with a client certificate, and only the rights that a test binds.
type actor struct {
	ns       *namespace
	name     string
	client   client.Client
	warnings *warningLog
}

type warningLog []string

func (w *warningLog) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

func (ns *namespace) actor(name string, groups ...string) actor {
	ns.t.Helper()
	a := actor{ns: ns, name: ns.expand(name), warnings: &warningLog{}}
	config, err := cluster.User(a.name, groups...)
	require.NoError(ns.t, err)
	config.WarningHandlerWithContext = a.warnings
	a.client, err = controlplane.NewClient(config)
	require.NoError(ns.t, err)
	return a
}

// editor returns a user who has the built-in role edit in this namespace, as a tenant does.
func (ns *namespace) editor(name string, groups ...string) actor {
	ns.t.Helper()
	a := ns.actor(name, groups...)
	ns.bindRole(ns.name, a.name, "edit",
		authorizationv1.ResourceAttributes{Verb: "create", Group: "templates.v2.stakater.com", Resource: "templates"})
	return a
}

// bindRole binds a ClusterRole in a namespace or, for "", in all, and waits until it gives a right.
func (ns *namespace) bindRole(scope, user, role string, right authorizationv1.ResourceAttributes) {
	ns.t.Helper()
	name := metav1.ObjectMeta{Name: fmt.Sprintf("%s-binding-%d", ns.home, sequence.Add(1)), Namespace: scope}
	ref, subjects := rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, []rbacv1.Subject{{Kind: "User", Name: user}}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: ref, Subjects: subjects}
	if scope == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: ref, Subjects: subjects}
	}
	require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), binding))
	right.Namespace = scope
	eventually(ns.t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right}}
		if err := cluster.Client.Create(ns.t.Context(), review); err != nil || review.Status.Allowed {
			return err
		}
		return fmt.Errorf("%s may not %s %s yet", user, right.Verb, right.Resource)
	})
}

// permit gives a user verbs, separated by commas, on "resource" or "resource.group", in a namespace or,
// for "", in all. Any names narrow the grant to those objects.
func (ns *namespace) permit(scope, user, verbs, resource string, names ...string) {
	ns.t.Helper()
	resource, group, _ := strings.Cut(ns.expand(resource), ".")
	rule := rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: strings.Split(verbs, ","), ResourceNames: names}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-role-%d", ns.home, sequence.Add(1))}, Rules: []rbacv1.PolicyRule{rule}}
	require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), role))
	right := authorizationv1.ResourceAttributes{Verb: rule.Verbs[0], Group: group, Resource: resource}
	if len(names) > 0 {
		right.Name = names[0]
	}
	ns.bindRole(scope, user, role.Name, right)
}

// editingAccount creates the ServiceAccount "deployer", which has the role edit here and which the
// operator may impersonate.
func (ns *namespace) editingAccount() actor {
	ns.t.Helper()
	ns.apply(manifest("ServiceAccount", "name: deployer", ""))
	ns.permit(ns.name, controlplane.OperatorUser, "impersonate", "serviceaccounts", "deployer")
	return ns.editor("system:serviceaccount:" + ns.name + ":deployer")
}

// apply applies manifests in the actor's namespace.
func (a actor) apply(manifests string) error {
	*a.warnings = nil
	return controlplane.Apply(a.ns.t.Context(), a.client, a.ns.name, a.ns.expand(manifests))
}

// tryPatch and tryDelete are dry runs, which admission judges as it does the real thing.
func (a actor) tryPatch(o object, patch string) error {
	return a.client.Patch(a.ns.t.Context(), o.stub(), o.rawPatch(types.MergePatchType, patch), client.DryRunAll)
}

func (a actor) tryDelete(o object) error {
	return a.client.Delete(a.ns.t.Context(), o.stub(), client.DryRunAll)
}

// awaitGuarded waits until the API server has the guard's rule for an object.
func (a actor) awaitGuarded(o object) {
	a.ns.t.Helper()
	a.ns.awaitError(webhookRefusal, func() error { return a.tryDelete(o) })
}

func (ns *namespace) awaitError(fragment string, attempt func() error) {
	ns.t.Helper()
	eventually(ns.t, func() error {
		if err := attempt(); err == nil || !strings.Contains(err.Error(), ns.expand(fragment)) {
			return errors.Join(fmt.Errorf("no error with %q", fragment), err)
		}
		return nil
	})
}

// assertRefused checks that a webhook, and not RBAC, refused a request, with each fragment in its message.
func (ns *namespace) assertRefused(err error, fragments ...string) {
	ns.t.Helper()
	if assert.ErrorContains(ns.t, err, webhookRefusal) {
		for _, fragment := range fragments {
			assert.ErrorContains(ns.t, err, ns.expand(fragment))
		}
	}
}

// templateManifest and instanceManifest are for an actor to apply. The instance is of the Template "app".
func templateManifest(name, spec, body string) string {
	return manifest("Template", "name: "+name, "spec:\n"+indent(fmt.Sprintf("%s\ngotemplate: %q", spec, body)))
}

func instanceManifest(name, spec string) string {
	return manifest("TemplateInstance", "name: "+name, "spec:\n"+indent("templateRef: {name: app}\n"+spec))
}
