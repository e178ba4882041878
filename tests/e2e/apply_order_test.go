package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestApplyGoesInStages(t *testing.T) {
	ns := parallel(t)
	ns.grant("", "namespaces")
	ns.grant("admissionregistration.k8s.io", "validatingwebhookconfigurations")
	sent := ns.record()

	// In reverse. The server refuses a binding to a Role that is not there yet.
	ns.deploy("", manifest("ValidatingWebhookConfiguration", "name: $NS", "")+
		deployment("name: web", "web", 1, oneContainer)+
		configMaps("web", "inner, namespace: $NS-made")+
		manifest("RoleBinding", "name: web", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}\nsubjects: [{kind: ServiceAccount, name: web}]")+
		manifest("Role", "name: web", "rules: [{apiGroups: [''], resources: [configmaps], verbs: [get]}]")+
		manifest("ServiceAccount", "name: web", "")+
		manifest("Namespace", "name: $NS-made", ""))

	stages := []string{"namespaces", "serviceaccounts", "roles", "rolebindings", "configmaps", "deployments", "validatingwebhookconfigurations"}
	var order []string
	for _, request := range sent().writes() {
		if slices.Contains(stages, request.Resource) {
			order = append(order, request.Resource)
		}
	}
	assert.Equal(t, stages, order, "one write each, so nothing failed at first")
	ns.sibling("made").configMap("inner").assertAlive()
}

func TestCustomResourceBeforeItsDefinition(t *testing.T) {
	ns := parallel(t)
	ns.grant("apiextensions.k8s.io", "customresourcedefinitions")
	ns.grant(widgetGroup, "widgets")

	app := ns.deploy(revert, manifest("Widget", "name: web", "spec: {size: 1}")+crd("Widget", ""))
	assert.Equal(t, "1", ns.object("Widget", "web").field(".spec.size"))
	assert.NotContains(t, app.events(), "Warning/ApplyFailed")
}

func TestWaitingForADefinitionHoldsNoWorker(t *testing.T) {
	ns := parallel(t)
	ns.grant("apiextensions.k8s.io", "customresourcedefinitions")
	ns.grant(widgetGroup, "widgets")
	ns.apply(crd("Rival", ""))
	rival := ns.object("CustomResourceDefinition", "rivals."+widgetGroup)
	rival.await(established, "True")

	ns.publish(revert, manifest("Widget", "name: web", "")+crd("Widget", ""))
	app := ns.instantiate("app", "")
	status := app.reaches("Applied=Unknown/Waiting", widgetCRD)
	assert.Nil(t, status.FirstAppliedAt)

	// The instance could not answer an edit if its pass were still waiting.
	app.patch("spec: {templateRef: {namespace: $NS}}")
	app.reaches("Applied=Unknown/Waiting")

	rival.delete()
	app.ready()
	ns.object("Widget", "web").assertAlive()
}
