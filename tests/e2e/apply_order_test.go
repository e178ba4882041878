package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func TestApplyGoesInStages(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("", "namespaces")
	ns.Grant("admissionregistration.k8s.io", "validatingwebhookconfigurations")
	sent := ns.RecordRequests()

	// In reverse. The server refuses a binding to a Role that is not there yet.
	ns.Deploy("", framework.Manifest("ValidatingWebhookConfiguration", "name: $NS", "")+
		framework.Deployment("name: web", "web", 1, framework.OneContainer)+
		framework.ConfigMaps("web", "inner, namespace: $NS-made")+
		framework.Manifest("RoleBinding", "name: web", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}\nsubjects: [{kind: ServiceAccount, name: web}]")+
		framework.Manifest("Role", "name: web", "rules: [{apiGroups: [''], resources: [configmaps], verbs: [get]}]")+
		framework.Manifest("ServiceAccount", "name: web", "")+
		framework.Manifest("Namespace", "name: $NS-made", ""))

	stages := []string{"namespaces", "serviceaccounts", "roles", "rolebindings", "configmaps", "deployments", "validatingwebhookconfigurations"}
	var order []string
	for _, request := range sent().Writes() {
		if slices.Contains(stages, request.Resource) {
			order = append(order, request.Resource)
		}
	}
	assert.Equal(t, stages, order, "one write each, so nothing failed at first")
	ns.Sibling("made").ConfigMap("inner").AssertAlive()
}

func TestNetworkPoliciesAndServicesComeBeforeWorkloads(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("networking.k8s.io", "networkpolicies")
	// A stage has eight requests in flight, so with no stage between them the last two would come last.
	var workloads string
	for i := range 10 {
		workloads += framework.Deployment(fmt.Sprintf("name: web-%d", i), "web", 1, framework.OneContainer)
	}
	sent := ns.RecordRequests()
	ns.Deploy("", workloads+framework.Manifest("Service", "name: web", "spec: {ports: [{port: 80}]}")+
		"---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}}}")

	order := sent().Writes().Where(func(r controlplane.Request) bool {
		return slices.Contains([]string{"deployments", "services", "networkpolicies"}, r.Resource)
	}).Lines()
	assert.ElementsMatch(t, []string{"patch services/web", "patch networkpolicies/web"}, order[:2])
}

func TestCustomResourceBeforeItsDefinition(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
	ns.Grant(framework.WidgetGroup, "widgets")

	app := ns.Deploy(framework.Revert, framework.Manifest("Widget", "name: web", "spec: {size: 1}")+framework.CRD("Widget", ""))
	assert.Equal(t, "1", ns.Object("Widget", "web").Field(".spec.size"))
	ns.Settle()
	assert.NotContains(t, app.Events(), "Warning/ApplyFailed")
}

func TestWaitingForADefinitionHoldsNoWorker(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.Apply(framework.CRD("Gadget", ""))
	other := ns.Object("CustomResourceDefinition", "gadgets."+framework.WidgetGroup)
	other.Await(framework.Established, "True")

	ns.Publish(framework.Revert, framework.Manifest("Widget", "name: web", "")+framework.CRD("Widget", ""))
	app := ns.Instantiate("app", "")
	status := app.Reaches("Applied=Unknown/Waiting", framework.WidgetCRD)
	assert.Nil(t, status.FirstAppliedAt)

	// The instance could not answer an edit if its reconcile were still waiting.
	app.Patch("spec: {templateRef: {namespace: $NS}}")
	app.Reaches("Applied=Unknown/Waiting")

	other.Delete()
	app.Ready()
	ns.Object("Widget", "web").AssertAlive()
}
