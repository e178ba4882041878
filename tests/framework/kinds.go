package framework

import (
	"fmt"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// The kind that most tests publish, in a group of the test's own.
const (
	KindGroup = "$NS.example.com"
	// WebAppAPI is the line of a Template's spec that publishes it.
	WebAppAPI = "api: {group: " + KindGroup + ", kind: WebApp}\n"
	WebAppCRD = "webapps." + KindGroup
)

// Typed is an object of a published kind.
type Typed struct{ Object }

// GrantKind gives the operator the rights that it needs to publish and serve a kind of KindGroup, and no others.
func (ns *Namespace) GrantKind(name string) {
	ns.T.Helper()
	kind, _ := typedkind.Of(&v2alpha1.Template{Spec: v2alpha1.TemplateSpec{API: &v2alpha1.APISpec{Group: ns.Expand(KindGroup), Kind: name}}})
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-kind-%d", ns.Home, NextID())}, Rules: kind.OperatorRules()}
	require.NoError(ns.T, Cluster.Client.Create(ns.T.Context(), role))
	ns.BindRole("", controlplane.OperatorUser, role.Name,
		authorizationv1.ResourceAttributes{Verb: "patch", Group: kind.GVK.Group, Resource: kind.Plural, Subresource: "status"})
}

// PublishKind grants the rights for WebApps, publishes the Template "app" with WebAppAPI, and waits until the kind is
// served. To edit the Template, call Publish with WebAppAPI.
func (ns *Namespace) PublishKind(spec, body string) Template {
	ns.T.Helper()
	ns.GrantKind("WebApp")
	template := ns.Publish(WebAppAPI+spec, body)
	template.Reaches("APIPublished=True/Published")
	return template
}

// TypedManifest returns an object of a kind of KindGroup. spec is what stands between the braces of its spec.
func TypedManifest(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s/v1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", KindGroup, kind, name, spec)
}

// Typed names an object of a kind of KindGroup in this namespace.
func (ns *Namespace) Typed(kind, name string) Typed {
	return Typed{ns.ObjectOf(KindGroup+"/v1", kind, name)}
}

// ApplyWebApp creates or replaces a WebApp. It tries until the API server has taken in the CRD that admits it.
func (ns *Namespace) ApplyWebApp(name, spec string) Typed {
	ns.T.Helper()
	Eventually(ns.T, func() error { return ns.TryApply(TypedManifest("WebApp", name, spec)) })
	return ns.Typed("WebApp", name)
}

// Instance names the object's TemplateInstance.
func (o Typed) Instance() Instance { return o.NS.Instance(typedkind.InstanceName(o.Kind, o.Name)) }

// Reaches waits until the object's current generation has a condition, written as in "Ready=False/InstanceConflict",
// whose message holds each fragment.
func (o Typed) Reaches(want string, fragments ...string) {
	o.NS.T.Helper()
	Eventually(o.NS.T, func() error {
		var live struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Status   struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		if err := o.Read(&live); err != nil {
			return err
		}
		return o.explain(o.match(live.Status.Conditions, live.Metadata.Generation, want, fragments))
	})
}

// Ready waits until the object is Ready, and its instance has applied the Template as it now stands.
func (o Typed) Ready() {
	o.NS.T.Helper()
	o.Reaches("Ready=True/Reconciled")
	o.Instance().Ready()
}
