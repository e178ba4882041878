package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// It is isolated because other tests give the operator every CRD.
func TestTheRolesFromRenderServeAKindAndNoOther(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		const spec = framework.WebAppAPI + framework.Revert + "instantiableBy: Kind\nparameters: [{name: image, type: string, required: true}, {name: size, value: 1}]"
		body, group := framework.SettingsFleet("{{ .parameters.image | quote }}"), ns.Expand(framework.KindGroup)
		ns.Apply(ns.CLI(framework.TemplateManifest("app", spec, body), "render --rbac -f -").Exits(0).Stdout)
		ns.AwaitAccess(controlplane.OperatorUser, authorizationv1.ResourceAttributes{Verb: "watch", Group: group, Resource: "webapps"}, true)
		ns.Publish(spec, body).Reaches("APIPublished=True/Published")

		// Each role is bound with the command in its own description.
		tenant, viewer, editor := ns.Actor("$NS-tenant"), ns.Actor("$NS-viewer"), ns.Editor("$NS-editor")
		for access, subject := range map[string]string{"edit": "--user=" + tenant.Name, "view": "--user=" + viewer.Name} {
			description := ns.Kubectl("get", "clusterrole", "template-operator:webapps."+group+":"+access, "-o", `jsonpath={.metadata.annotations.kubernetes\.io/description}`)
			_, command, _ := strings.Cut(strings.NewReplacer("--group=GROUP", subject, "NAMESPACE", ns.Name).Replace(description), "kubectl ")
			ns.Kubectl(strings.Fields(command)...)
		}
		starter := ns.CLI("", "explain app -o yaml -n $NS --catalog $NS").Exits(0, "fill in spec.image").Stdout
		ns.AwaitError("spec.image", func() error { return tenant.Apply(starter) })
		filled := strings.NewReplacer("# fill in", "shop:1", "# size", "size").Replace(starter)
		require.NoError(t, tenant.Apply(filled))
		app := ns.Typed("WebApp", "app")
		app.Ready()
		ns.ConfigMap("app").AssertField(".data.key", "shop:1")

		ns.AwaitAccess(viewer.Name, authorizationv1.ResourceAttributes{Namespace: ns.Name, Verb: "list", Group: group, Resource: "webapps"}, true)
		assert.ErrorContains(t, viewer.Apply(filled), "forbidden")
		assert.ErrorContains(t, editor.Apply(filled), "forbidden", "the built-in role edit has not gained the kind")

		const crds = "apiextensions.k8s.io"
		for user, rights := range map[string][]authorizationv1.ResourceAttributes{
			controlplane.OperatorUser: {
				{Verb: "create", Group: crds, Resource: "customresourcedefinitions", Name: "others." + group},
				{Verb: "patch", Group: crds, Resource: "customresourcedefinitions", Name: "others." + group},
				{Verb: "delete", Group: crds, Resource: "customresourcedefinitions", Name: "webapps." + group},
				{Verb: "list", Group: group, Resource: "others"},
			},
			tenant.Name: {
				{Namespace: ns.Name, Verb: "patch", Group: group, Resource: "webapps", Subresource: "status"},
				{Namespace: ns.Name, Verb: "create", Group: group, Resource: "others"},
			},
		} {
			for _, right := range rights {
				ns.AwaitAccess(user, right, false)
			}
		}
		require.NoError(t, tenant.TryDelete(app.Object))
		app.Delete()
		app.AwaitGone()
	})
}
