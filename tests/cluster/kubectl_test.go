//go:build cluster

package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// installWithKubectl passes over the first block of commands, which builds the image that the suite is given.
func installWithKubectl(term terminal) {
	term.T.Helper()
	term.run(term.documented("install.md", "With kubectl")[1])
	awaitRestricted(term.T)
	awaitWebhook(term.T)
}

func TestClusterWithKubectl(t *testing.T) {
	term := openTerminal(t)
	installWithKubectl(term)

	t.Run("workloads", func(t *testing.T) {
		t.Run("a strict instance under the real controllers", strictUnderRealControllers)
		t.Run("a chart's hook Job runs", hookJobRuns)
		t.Run("a Helm release is taken over", func(t *testing.T) { releaseIsTakenOver(t, term) })
		t.Run("a rollout halts on an image that cannot be pulled, and heals", rolloutHaltsAndHeals)
		t.Run("an app waits for its database, and a failed migration halts its rollout", migrationRunsBeforeItsDeployment)
	})
	t.Run("oversized renders stay inside the pod's limit", oversizedRenders)
	t.Run("a deleted leader is replaced", deletedLeader)
	t.Run("a rolling restart fails no webhook call", rollingRestart)
	t.Run("a CA bundle that is mounted as on OpenShift is trusted", mountedCABundle)
	t.Run("webhooks are turned off and on by rolling updates", webhooksOffAndOn)

	app := deployApplication(t)
	term.run(term.documented("install.md", "Removing everything")[0])
	app.deployment.AssertAbsent()
	app.secret.AssertAbsent()
	app.rail.AssertAbsent()
	awaitNothingLeft(t)
}

func TestClusterUninstallKeepsTheWorkloads(t *testing.T) {
	term := openTerminal(t)
	installWithKubectl(term)
	app := deployApplication(t)
	uninstall := term.documented("install.md", "Keeping the workloads")[0]

	declined := term.try(uninstall, "n\n")
	require.Contains(t, declined.Stderr, "nothing was changed")
	assert.NotZero(t, declined.Code)
	app.AssertAlive()
	app.NS.Object("Namespace", system).AssertAlive()

	term.run(uninstall)
	awaitNothingLeft(t)
	app.assertReleased()
}
