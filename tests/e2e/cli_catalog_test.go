package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

const catalogTemplate = framework.AppliedAsOwn + `
description: "A \e[31mweb app.\n\nAsk the platform team."
version: "2"
retiredVersions: ["0"]
targetNamespaces: {selector: {matchLabels: {tenant: $NS}}}
parameters:
  - {name: image, type: string, required: true, pattern: '^[a-z:0-9]+$', description: What to run., aliases: [img]}
  - {name: replicas, value: 2, schema: {type: integer, minimum: 1}}
  - {name: "no", type: string, value: "small\n\u202e", enum: ["small\n\u202e", large]}
  - {name: region, value: eu, disableOverride: true}
  - {name: debug, type: bool, deprecated: It does nothing.}
  - {name: token, disableOverride: true, valueFrom: {secretKeyRef: {name: vault, key: token}}}
outputs: [{name: settings, from: {apiVersion: v1, kind: ConfigMap, name: '{.instance.name}'}, fields: [{name: running, jsonPath: '{.data.key}'}]}]
status: {fields: [{path: size, type: int, value: '1'}]}`

// asUser returns the flags with which a command acts as a user, in the test's namespace.
func asUser(user framework.Actor) string {
	config, err := framework.Cluster.User(user.Name)
	require.NoError(user.NS.T, err)
	kubeconfig, err := framework.Cluster.WriteKubeconfig(user.Name, config)
	require.NoError(user.NS.T, err)
	return " -n $NS --kubeconfig " + kubeconfig
}

func squeezed(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

// stockCatalog publishes four Templates in the namespace where the commands look without being told.
func stockCatalog(ns *framework.Namespace, body string) *framework.Namespace {
	ns.T.Helper()
	catalog := *ns
	catalog.Name = "template-catalog"
	ns.Apply(framework.Manifest("Namespace", "name: "+catalog.Name, ""))
	catalog.Apply(framework.Manifest("Secret", "name: vault", "stringData: {token: hunter2}"))
	catalog.PublishAs("web", `version: "1"`, "# none").Await(".status.versions[*].version", "1")
	catalog.PublishAs("web", catalogTemplate, body).Await(".status.versions[*].version", "1 2")
	catalog.Template("web").Reaches("Valid=True/ValidationSucceeded") // The versions do not wait for the dry run.
	catalog.PublishAs("rails", servesHere+"instantiableBy: Sets", "# none").Reaches("Valid=True/ValidationSucceeded")
	catalog.PublishAs("gold", "targetNamespaces: {selector: {matchLabels: {tier: $NS-gold}}}", "# none")
	catalog.PublishAs("private", "", "# none")
	return &catalog
}

func TestATenantFindsAndUsesATemplate(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Self().Patch("metadata: {labels: {tenant: $NS}}")
	body := framework.SettingsFleet("{{ .parameters.image | quote }}")
	catalog, other := stockCatalog(ns, body), ns.Sibling("other")
	other.PublishAs("web", servesHere+"parameters: [{name: image, value: x}]", body)

	ns.EditingAccount()
	tenant := ns.Editor("$NS-tenant")
	flags := asUser(tenant)
	ns.CLI("", "list --catalog $NS-other"+flags).Exits(1, "you may not list Templates in namespace $NS-other", "template-operator-catalog-reader")
	catalog.Kubectl("apply", "-k", "config/overlays/catalog")
	inCatalog := client.InNamespace(catalog.Name)
	framework.Eventually(t, func() error { return tenant.Client.List(t.Context(), &v2alpha1.TemplateList{}, inCatalog) })
	assert.ErrorContains(t, tenant.Client.List(t.Context(), &v2alpha1.TemplateInstanceSetList{}, inCatalog), "forbidden")

	assert.Equal(t, `NAMESPACE NAME VERSION PHASE INSTANTIABLE-BY SERVES DESCRIPTION
template-catalog rails <none> Valid Sets yes
template-catalog web 2 Valid Anyone yes A [31mweb app.
`, squeezed(ns.CLI("", "list"+flags).Exits(0, "looked only in $NS, template-catalog").Stdout))
	explained := ns.CLI("", "explain web"+flags).Exits(0)
	explained.Without("hunter2", "\x1b", "\u202e", "Warning")
	for _, want := range []string{
		"Parameters of version 2:\n image (string, required)\n Description: What to run.\n Pattern: ^[a-z:0-9]+$\n Aliases: img\n",
		" replicas (number)\n Default: 2\n Schema: {\"minimum\":1,\"type\":\"integer\"}\n",
		` One of: "small\n\u202e", "large"`, " region (any type, fixed)\n Default: \"eu\"\n", " Deprecated: It does nothing.\n",
		` Default: read from key "token" of Secret vault`, " running {.data.key} of ConfigMap {.instance.name}\n", " size int\n",
		" 0 retired", " 1 earlier", " 2 current (0 pinned)",
	} {
		assert.Contains(t, squeezed(explained.Stdout), want)
	}

	starter := ns.CLI("", "explain web -o yaml"+flags).Exits(0, `fill in spec.serviceAccountRef, parameter "image"`).Stdout
	require.ErrorContains(t, tenant.Apply(starter), `parameter "image": set exactly one of value and valueFrom`)
	filled := strings.Replace(starter, "# fill in", "shop:1", 1)
	require.NoError(t, tenant.Apply(regexp.MustCompile(`# (- name|  value)`).ReplaceAllString(filled, "$1")), "with every optional parameter too")
	ns.Instance("web").Ready()
	ns.ConfigMap("web").AssertField(".data.key", "shop:1")
	ns.CLI("", "explain rails -o yaml"+flags).Exits(1, "only a TemplateInstanceSet may")
	ns.CLI("", "explain private"+flags).Exits(0, "does not serve namespace $NS")
	ns.CLI("", "explain wbe"+flags).Exits(1, `no Template named "wbe"`, "--catalog")

	// A catalog of another name is named once, and is then known from the instances.
	ns.BindRole(other.Name, tenant.Name, "template-operator-catalog-reader",
		authorizationv1.ResourceAttributes{Verb: "list", Group: v2alpha1.GroupVersion.Group, Resource: "templates"})
	starter = ns.CLI("", "explain web -o yaml --catalog $NS-other"+flags).Exits(0, "namespace: $NS-other").Stdout
	require.NoError(t, tenant.Apply(strings.Replace(starter, "name: web", "name: second", 1)))
	ns.Instance("second").Ready()
	ns.CLI("", "explain web"+flags).Exits(1, "each of the namespaces $NS-other, template-catalog; choose one with --catalog")
	ns.CLI("", "list -n $NS").Exits(0, "$NS-other", "rails").Without("gold", "Warning")
	ns.CLI("", "list -n $NS-absent").Exits(1, "there is no namespace $NS-absent")

	// This user has the binding alone, and so cannot get the namespace.
	blind := ns.CLI("", "list"+asUser(ns.Actor("$NS-stranger"))).Exits(0, "you may not get namespace $NS", "may not list the Templates in $NS")
	assert.Regexp(t, `gold .* unknown\n.* rails .* yes\n.* web .* unknown .*\n$`, blind.Stdout)

	// The catalog's name is fixed, so another run of this test would find these versions.
	ns.Instance("web").Remove()
	catalog.Template("web").Remove()
}
