package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const syncedReason = `.status.conditions[?(@.type=="Synced")].reason`

func setKeyAsRival(web object, value string) {
	web.ns.t.Helper()
	patch := web.rawPatch(types.MergePatchType, "data: {key: "+value+"}")
	require.NoError(web.ns.t, cluster.Client.Patch(web.ns.t.Context(), web.stub(), patch, client.FieldOwner("rival")))
}

// fightUntilReported undoes every repair until the instance names the fight.
func fightUntilReported(app instance, undo func()) {
	app.ns.t.Helper()
	eventually(app.ns.t, func() error {
		if app.field(syncedReason) == "FieldConflict" {
			return nil
		}
		undo()
		return errors.New("no fight is reported")
	})
}

func TestFightIsSlowedDownNamedAndRecoveredFrom(t *testing.T) {
	ns := parallel(t)
	app, web := ns.deploy(revert, configMaps("web", "calm-0", "calm-1", "calm-2", "calm-3")), ns.configMap("web")

	fightUntilReported(app, func() { setKeyAsRival(web, "theirs") })
	status := app.reaches("Synced=False/FieldConflict", "ConfigMap $NS/web", "field manager rival keeps changing data.key", "ignoreFields")
	assert.EqualValues(t, "Ready", status.Phase)
	// Two repairs of other objects show that a whole pass has seen the rival's edit. These take turns, so
	// that none gets into a fight of its own.
	drifts := 0
	eventually(t, func() error {
		setKeyAsRival(web, "theirs")
		for range 2 {
			calm := ns.configMap(fmt.Sprint("calm-", drifts%4))
			drifts++
			calm.patch("data: {key: drifted}")
			calm.await(".data.key", "rendered")
		}
		if web.field(".data.key") == "rendered" {
			return errors.New("the object that is fought over is repaired as promptly as the other")
		}
		return nil
	})

	app.reaches("Synced=True/SyncActive")
	assert.Equal(t, "rendered", web.field(".data.key"))
}

func TestFightEndsWhenTheRivalPutsOurValueBack(t *testing.T) {
	ns := parallel(t)
	app, web := ns.deploy(revert, configMaps("web")), ns.configMap("web")
	fightUntilReported(app, func() { setKeyAsRival(web, "theirs") })

	setKeyAsRival(web, "rendered")
	app.reaches("Synced=True/SyncActive")
}

func TestIgnoringTheFieldEndsAFight(t *testing.T) {
	ns := parallel(t)
	app, web := ns.deploy(revert, configMaps("web")), ns.configMap("web")
	fightUntilReported(app, func() { setKeyAsRival(web, "theirs") })

	status := ns.deploy("sync: {mode: revert, ignoreFields: [data.key]}", configMaps("web")).ready()
	assert.Contains(t, summaries(status.Conditions), "Synced=True/SyncActive")
}

func TestFightOverDeletionIsNamed(t *testing.T) {
	ns := parallel(t)
	app, web := ns.deploy(revert, configMaps("web")), ns.configMap("web")

	fightUntilReported(app, func() { require.NoError(t, client.IgnoreNotFound(cluster.Client.Delete(t.Context(), web.stub()))) })
	app.reaches("Synced=False/FieldConflict", "keeps deleting it")
}
