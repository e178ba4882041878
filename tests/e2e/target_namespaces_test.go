package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestTargetNamespaces(t *testing.T) {
	t.Parallel()
	const selector = "selector: {matchLabels: {tier: gold}}"
	for _, tc := range []struct {
		reason, targets string
		admitted        []string
	}{
		{"omitted admits its own", "", []string{"own"}},
		{"empty admits its own", "targetNamespaces: {}", []string{"own"}},
		{"a star admits all", framework.Anywhere, []string{"own", "plain", "gold"}},
		{"a list admits those named", "targetNamespaces: {explicit: {allow: {literal: [$NS-plain]}}}", []string{"plain"}},
		{"a selector admits those labelled", "targetNamespaces: {" + selector + "}", []string{"gold"}},
		{"list or selector", "targetNamespaces: {explicit: {allow: {literal: [$NS-plain]}}, " + selector + "}", []string{"plain", "gold"}},
		{"deny beats allow", "targetNamespaces: {explicit: {allow: {literal: ['*']}, deny: {literal: [$NS-plain]}}}", []string{"own", "gold"}},
		{"deny beats the selector", "targetNamespaces: {explicit: {deny: {literal: [$NS-gold]}}, " + selector + "}", nil},
		{"deny alone admits the rest", "targetNamespaces: {explicit: {deny: {literal: [$NS-gold]}}}", []string{"own", "plain"}},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			tenants := map[string]*framework.Namespace{"own": ns, "plain": ns.Sibling("plain"), "gold": ns.Sibling("gold")}
			ns.Object("Namespace", "$NS-gold").Patch("metadata: {labels: {tier: gold}}")
			ns.Publish(tc.targets, framework.ConfigMaps("web"))

			for name, tenant := range tenants {
				app := tenant.Instantiate("app", "")
				if slices.Contains(tc.admitted, name) {
					app.Ready()
					tenant.ConfigMap("web").AssertAlive()
				} else {
					app.Reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted", tenant.Name)
					tenant.ConfigMap("web").AssertAbsent()
				}
			}
		})
	}
}

func TestRelabellingANamespaceAdmitsAndRevokes(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + "targetNamespaces: {selector: {matchLabels: {tier: gold}}}"
	ns.Publish(spec, framework.ConfigMaps("web", "old"))
	tenant := ns.Sibling("b")
	labels := ns.Object("Namespace", tenant.Name)
	app := tenant.Instantiate("app", "")
	app.Reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")

	labels.Patch("metadata: {labels: {tier: gold}}")
	app.Ready()

	labels.Patch("metadata: {labels: {tier: null}}")
	app.Reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")
	tenant.ConfigMap("web").Patch("data: {key: edited}")
	ns.Publish(spec, framework.ConfigMap("web", "second"))
	ns.Settle()
	status := app.Reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")
	assert.Equal(t, []string{"ConfigMap/old", "ConfigMap/web"}, framework.ListedResources(status))
	assert.Equal(t, "edited", tenant.ConfigMap("web").Field(".data.key"), "a revoked instance stops")
	tenant.ConfigMap("old").AssertAlive()

	labels.Patch("metadata: {labels: {tier: gold}}")
	app.Ready()
	assert.Equal(t, "second", tenant.ConfigMap("web").Field(".data.key"))
	tenant.ConfigMap("old").AssertAbsent()
}
