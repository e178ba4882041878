package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

const syncedReason = `.status.conditions[?(@.type=="Synced")].reason`

func setKeyAsOtherManager(web framework.Object, value string) {
	web.NS.T.Helper()
	patch := web.RawPatch(types.MergePatchType, "data: {key: "+value+"}")
	require.NoError(web.NS.T, framework.Cluster.Client.Patch(web.NS.T.Context(), web.Stub(), patch, client.FieldOwner("rival")))
}

// fightUntilReported undoes every repair until the instance names the fight.
func fightUntilReported(app framework.Instance, undo func()) {
	app.NS.T.Helper()
	framework.Eventually(app.NS.T, func() error {
		if app.Field(syncedReason) == "FieldConflict" {
			return nil
		}
		undo()
		return errors.New("no fight is reported")
	})
}

func TestFightIsSlowedDownNamedAndRecoveredFrom(t *testing.T) {
	ns := framework.Parallel(t)
	app, web := ns.Deploy(framework.Revert, framework.ConfigMaps("web", "calm-0", "calm-1", "calm-2", "calm-3")), ns.ConfigMap("web")

	fightUntilReported(app, func() { setKeyAsOtherManager(web, "theirs") })
	status := app.Reaches("Synced=False/FieldConflict", "ConfigMap $NS/web", "field manager rival keeps changing data.key", "ignoreFields")
	assert.EqualValues(t, "Ready", status.Phase)
	// Two repairs of other objects show that a whole reconcile has seen the other manager's edit. These take turns, so
	// that none gets into a fight of its own.
	drifts := 0
	framework.Eventually(t, func() error {
		setKeyAsOtherManager(web, "theirs")
		for range 2 {
			calm := ns.ConfigMap(fmt.Sprint("calm-", drifts%4))
			drifts++
			calm.Patch("data: {key: drifted}")
			calm.Await(".data.key", "rendered")
		}
		if web.Field(".data.key") == "rendered" {
			return errors.New("the object that is fought over is repaired as promptly as the other")
		}
		return nil
	})

	app.Reaches("Synced=True/SyncActive")
	assert.Equal(t, "rendered", web.Field(".data.key"))
}

func TestFightEndsWhenTheOtherManagerPutsOurValueBack(t *testing.T) {
	ns := framework.Parallel(t)
	app, web := ns.Deploy(framework.Revert, framework.ConfigMaps("web")), ns.ConfigMap("web")
	fightUntilReported(app, func() { setKeyAsOtherManager(web, "theirs") })

	setKeyAsOtherManager(web, "rendered")
	app.Reaches("Synced=True/SyncActive")
}

func TestIgnoringTheFieldEndsAFight(t *testing.T) {
	ns := framework.Parallel(t)
	app, web := ns.Deploy(framework.Revert, framework.ConfigMaps("web")), ns.ConfigMap("web")
	fightUntilReported(app, func() { setKeyAsOtherManager(web, "theirs") })

	status := ns.Deploy("sync: {mode: revert, ignoreFields: [data.key]}", framework.ConfigMaps("web")).Ready()
	assert.Contains(t, framework.Summaries(status.Conditions), "Synced=True/SyncActive")
}

func TestFightOverDeletionIsNamed(t *testing.T) {
	ns := framework.Parallel(t)
	app, web := ns.Deploy(framework.Revert, framework.ConfigMaps("web")), ns.ConfigMap("web")

	fightUntilReported(app, func() {
		require.NoError(t, client.IgnoreNotFound(framework.Cluster.Client.Delete(t.Context(), web.Stub())))
	})
	app.Reaches("Synced=False/FieldConflict", "keeps deleting it")
}
