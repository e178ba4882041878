//go:build cluster

package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const helmPage = "install-helm.md"

func TestClusterWithHelm(t *testing.T) {
	term := openTerminal(t)
	install, uninstall := term.documented(helmPage, "Install")[0], term.documented(helmPage, "Uninstall")[0]
	term.run(install)
	kubectl(t, "label namespace "+system+" "+enforceRestricted)
	awaitRestricted(t)
	awaitWebhook(t)
	app := deployApplication(t)

	assert.Empty(t, callWebhooksDuring(app, func() { upgradeChart(term) }))
	assert.Subset(t, awaitReplicas(t, 1)[0].Spec.Containers[0].Args, []string{"--workers=20", "--enable-v1alpha1"})
	assert.Contains(t, kubectl(t, "get crd templates.templates.v2.stakater.com -o jsonpath={.spec.names.shortNames}"), "upgraded")
	framework.Cluster.AwaitKubectl(t, "yes", "auth can-i create namespaces -A --as=system:serviceaccount:"+system+":template-operator")
	assert.Contains(t, kubectl(t, "get crds -o name"), "/clustertemplateinstances.templates.stakater.com")
	app.assertManaged()

	const ownSecrets = "get secrets -l owner!=helm -o jsonpath={.items[*].metadata.uid} -n " + system
	secrets := kubectl(t, ownSecrets)
	assert.NotEmpty(t, secrets)
	term.run(uninstall)
	framework.Cluster.AwaitKubectl(t, "", "get pods -o name -n "+system)
	app.NS.Object("ValidatingWebhookConfiguration", "template-operator-strict").AwaitGone()
	assert.Equal(t, secrets, kubectl(t, ownSecrets))
	app.AssertAlive()
	app.assertUndisturbed()

	term.run(install)
	app.assertManaged()

	removeHelmInstall(term, app)
}

func TestClusterHelmTakesOverFromKubectl(t *testing.T) {
	term := openTerminal(t)
	installWithKubectl(term)
	app := deployApplication(t)

	assert.Empty(t, callWebhooksDuring(app, func() {
		term.run("make chart\n" + term.documented(helmPage, "Moving from kubectl")[0])
		upgradeChart(term)
	}))
	awaitReplicas(t, 1)
	app.assertManaged()
	removeHelmInstall(term, app)
}

func removeHelmInstall(term terminal, app *application) {
	term.T.Helper()
	for _, commands := range term.documented(helmPage, "Uninstall") {
		term.run(commands)
	}
	awaitNothingLeft(term.T)
	app.assertReleased()
}

// upgradeChart upgrades to a later chart, whose CRD has one more short name, and changes values of each sort.
func upgradeChart(term terminal) {
	term.T.Helper()
	term.run(`tar -xzf dist/template-operator-*.tgz -C dist
crd=config/crd/bases/templates.v2.stakater.com_templates.yaml
awk '{ print } /^    - tpl$/ { print "    - upgraded" }' $crd >dist/template-operator/$crd
helm upgrade template-operator dist/template-operator --namespace ` + system + ` --wait \
  --set replicas=1,flags.workers=20,overlays.onboarding=true,v1alpha1=true`)
}
