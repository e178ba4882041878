package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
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
		{"a star admits all", anywhere, []string{"own", "plain", "gold"}},
		{"a list admits those named", "targetNamespaces: {explicit: {allow: {literal: [$NS-plain]}}}", []string{"plain"}},
		{"a selector admits those labelled", "targetNamespaces: {" + selector + "}", []string{"gold"}},
		{"list or selector", "targetNamespaces: {explicit: {allow: {literal: [$NS-plain]}}, " + selector + "}", []string{"plain", "gold"}},
		{"deny beats allow", "targetNamespaces: {explicit: {allow: {literal: ['*']}, deny: {literal: [$NS-plain]}}}", []string{"own", "gold"}},
		{"deny beats the selector", "targetNamespaces: {explicit: {deny: {literal: [$NS-gold]}}, " + selector + "}", nil},
		{"deny alone admits the rest", "targetNamespaces: {explicit: {deny: {literal: [$NS-gold]}}}", []string{"own", "plain"}},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			tenants := map[string]*namespace{"own": ns, "plain": ns.sibling("plain"), "gold": ns.sibling("gold")}
			ns.object("Namespace", "$NS-gold").patch("metadata: {labels: {tier: gold}}")
			ns.publish(tc.targets, configMaps("web"))

			for name, tenant := range tenants {
				app := tenant.instantiate("app", "")
				if slices.Contains(tc.admitted, name) {
					app.ready()
					tenant.configMap("web").assertAlive()
				} else {
					app.reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted", tenant.name)
					tenant.configMap("web").assertAbsent()
				}
			}
		})
	}
}

func TestRelabellingANamespaceAdmitsAndRevokes(t *testing.T) {
	ns := parallel(t)
	const spec = revert + "targetNamespaces: {selector: {matchLabels: {tier: gold}}}"
	ns.publish(spec, configMaps("web", "old"))
	tenant := ns.sibling("b")
	labels := ns.object("Namespace", tenant.name)
	app := tenant.instantiate("app", "")
	app.reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")

	labels.patch("metadata: {labels: {tier: gold}}")
	app.ready()

	labels.patch("metadata: {labels: {tier: null}}")
	app.reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")
	tenant.configMap("web").patch("data: {key: edited}")
	ns.publish(spec, configMap("web", "second"))
	ns.settle()
	status := app.reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")
	assert.Equal(t, []string{"ConfigMap/old", "ConfigMap/web"}, listedResources(status))
	assert.Equal(t, "edited", tenant.configMap("web").field(".data.key"), "a revoked instance stops")
	tenant.configMap("old").assertAlive()

	labels.patch("metadata: {labels: {tier: gold}}")
	app.ready()
	assert.Equal(t, "second", tenant.configMap("web").field(".data.key"))
	tenant.configMap("old").assertAbsent()
}
