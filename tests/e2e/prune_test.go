package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestObjectsThatLeaveTheRenderArePruned(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("b")
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("kept", "old", "far, namespace: $NS-b")+framework.Manifest("Secret", "name: last-of-its-kind", ""))

	ns.Publish(framework.Revert, framework.ConfigMaps("kept", "new"))
	assert.Equal(t, []string{"ConfigMap/kept", "ConfigMap/new"}, framework.ListedResources(app.Ready()))
	ns.ConfigMap("old").AssertAbsent()
	other.ConfigMap("far").AssertAbsent()
	ns.Object("Secret", "last-of-its-kind").AssertAbsent()

	ns.Publish(framework.Revert, "# nothing")
	assert.Empty(t, framework.ListedResources(app.Ready()))
	ns.ConfigMap("kept").AssertAbsent()
}

func TestNamingAnotherTemplatePrunesWhatOnlyTheFirstRendered(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("both", "old"))
	both := ns.ConfigMap("both").UID()
	ns.PublishAs("next", framework.Revert, framework.ConfigMaps("both", "new"))

	app.Patch("spec: {templateRef: {name: next}}")
	assert.Equal(t, []string{"ConfigMap/both", "ConfigMap/new"}, framework.ListedResources(app.Ready()))
	assert.Equal(t, both, ns.ConfigMap("both").UID())
	ns.ConfigMap("old").AssertAbsent()
}

func TestNothingIsPrunedUnlessTheRenderSucceeded(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, spec, body, want string }{
		{"a parameter is missing", "parameters: [{name: a, required: true}]", framework.ConfigMaps("new"), "ParametersValid=False/InvalidParameter"},
		{"the template fails", "", framework.ConfigMaps("new") + `{{ fail "no" }}`, "Rendered=False/TemplateExecutionFailed"},
		{"the Template is invalid", "parameters: [{name: a}, {name: a}]", framework.ConfigMaps("new"), "Rendered=False/TemplateInvalid"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(framework.Revert, framework.ConfigMaps("old"))

			ns.Publish(framework.Revert+tc.spec, tc.body)
			assert.Equal(t, []string{"ConfigMap/old"}, framework.ListedResources(app.Reaches(tc.want)))
			ns.ConfigMap("old").AssertAlive()
			ns.ConfigMap("new").AssertAbsent()
		})
	}
}

func TestFailedApplyHoldsBackPruningInItsNamespaceAndAtClusterScope(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("rbac.authorization.k8s.io", "clusterroles")
	other := ns.Sibling("b")
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("near", "far, namespace: $NS-b")+framework.Manifest("ClusterRole", "name: $NS", ""))

	ns.Publish(framework.Revert, framework.RejectedConfigMap("new"))
	app.Reaches("Applied=False/ApplyFailed")
	other.ConfigMap("far").AwaitGone()
	ns.Settle()
	ns.ConfigMap("near").AssertAlive()
	ns.Object("ClusterRole", "$NS").AssertAlive()

	ns.Publish(framework.Revert, framework.ConfigMaps("new"))
	app.Ready()
	ns.ConfigMap("near").AssertAbsent()
	ns.Object("ClusterRole", "$NS").AssertAbsent()
}

func TestFailedDisposalStaysListedAndIsRetried(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("kept", "stuck", "loose"))
	allow := ns.RefuseDeletion("stuck")

	ns.Publish(framework.Revert, framework.ConfigMaps("kept"))
	status := app.Reaches("Applied=False/DisposalFailed", "stuck", "refused by policy")
	assert.Equal(t, []string{"ConfigMap/stuck"}, framework.FailedResources(status))
	ns.ConfigMap("loose").AssertAbsent()

	allow()
	assert.Equal(t, []string{"ConfigMap/kept"}, framework.ListedResources(app.Ready()))
	ns.ConfigMap("stuck").AssertAbsent()
}
