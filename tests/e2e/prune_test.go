package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestObjectsThatLeaveTheRenderArePruned(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("b")
	app := ns.deploy(revert, configMaps("kept", "old", "far, namespace: $NS-b")+manifest("Secret", "name: last-of-its-kind", ""))

	ns.publish(revert, configMaps("kept", "new"))
	assert.Equal(t, []string{"ConfigMap/kept", "ConfigMap/new"}, listedResources(app.ready()))
	ns.configMap("old").assertAbsent()
	other.configMap("far").assertAbsent()
	ns.object("Secret", "last-of-its-kind").assertAbsent()

	ns.publish(revert, "# nothing")
	assert.Empty(t, listedResources(app.ready()))
	ns.configMap("kept").assertAbsent()
}

func TestNamingAnotherTemplatePrunesWhatOnlyTheFirstRendered(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("both", "old"))
	both := ns.configMap("both").uid()
	ns.publishAs("next", revert, configMaps("both", "new"))

	app.patch("spec: {templateRef: {name: next}}")
	assert.Equal(t, []string{"ConfigMap/both", "ConfigMap/new"}, listedResources(app.ready()))
	assert.Equal(t, both, ns.configMap("both").uid())
	ns.configMap("old").assertAbsent()
}

func TestNothingIsPrunedUnlessTheRenderSucceeded(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, spec, body, want string }{
		{"a parameter is missing", "parameters: [{name: a, required: true}]", configMaps("new"), "ParametersValid=False/InvalidParameter"},
		{"the template fails", "", configMaps("new") + `{{ fail "no" }}`, "Rendered=False/TemplateExecutionFailed"},
		{"the Template is invalid", "parameters: [{name: a}, {name: a}]", configMaps("new"), "Rendered=False/TemplateInvalid"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			app := ns.deploy(revert, configMaps("old"))

			ns.publish(revert+tc.spec, tc.body)
			assert.Equal(t, []string{"ConfigMap/old"}, listedResources(app.reaches(tc.want)))
			ns.configMap("old").assertAlive()
			ns.configMap("new").assertAbsent()
		})
	}
}

func TestFailedApplyHoldsBackPruningInItsNamespaceAndAtClusterScope(t *testing.T) {
	ns := parallel(t)
	ns.grant("rbac.authorization.k8s.io", "clusterroles")
	other := ns.sibling("b")
	app := ns.deploy(revert, configMaps("near", "far, namespace: $NS-b")+manifest("ClusterRole", "name: $NS", ""))

	ns.publish(revert, rejectedConfigMap("new"))
	app.reaches("Applied=False/ApplyFailed")
	other.configMap("far").awaitGone()
	ns.settle()
	ns.configMap("near").assertAlive()
	ns.object("ClusterRole", "$NS").assertAlive()

	ns.publish(revert, configMaps("new"))
	app.ready()
	ns.configMap("near").assertAbsent()
	ns.object("ClusterRole", "$NS").assertAbsent()
}

func TestFailedDisposalStaysListedAndIsRetried(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("kept", "stuck", "loose"))
	allow := ns.refuseDeletion("stuck")

	ns.publish(revert, configMaps("kept"))
	status := app.reaches("Applied=False/DisposalFailed", "stuck", "refused by policy")
	assert.Equal(t, []string{"ConfigMap/stuck"}, failedResources(status))
	ns.configMap("loose").assertAbsent()

	allow()
	assert.Equal(t, []string{"ConfigMap/kept"}, listedResources(app.ready()))
	ns.configMap("stuck").assertAbsent()
}
