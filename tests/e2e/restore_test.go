package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// backup is a namespace in use, saved: a Template, two objects (one with a user's data in it) and their instance.
type backup struct {
	objects []*unstructured.Unstructured
	frozen  bool
}

func takeBackup(ns *namespace, mode string) backup {
	ns.t.Helper()
	ns.deploy(mode, configMaps("web", "other"))
	ns.configMap("web").patch("data: {added: by hand}")
	if mode == frozen {
		ns.configMap("web").patch("data: {key: edited}")
	}
	ns.settle()
	saved := backup{frozen: mode == frozen}
	for _, o := range []object{ns.object("Template", "app"), ns.configMap("web"), ns.configMap("other"), ns.instance("app").object} {
		saved.objects = append(saved.objects, o.get())
	}
	return saved
}

// restoreInto returns the UID of the restored ConfigMap "web".
func (b backup) restoreInto(ns *namespace) (web types.UID) {
	ns.t.Helper()
	for _, saved := range b.objects {
		if saved.GetKind() == "TemplateInstance" && !managerStopped {
			ns.settle()
		}
		if restored := ns.restore(saved, saved.GetName()); restored.name == "web" {
			web = restored.uid()
		}
	}
	return web
}

func (b backup) assertNothingLost(ns *namespace, web types.UID) {
	ns.t.Helper()
	app := ns.instance("app")
	synced, data := "Synced=True/SyncActive", `{"key": "rendered", "added": "by hand"}`
	if b.frozen {
		synced, data = "Synced=False/Frozen", `{"key": "edited", "added": "by hand"}`
	}
	app.reaches("Ready=True/Reconciled")
	ns.settle()
	assert.Equal(ns.t, []string{"ConfigMap/other", "ConfigMap/web"}, listedResources(app.reaches(synced)))
	assert.Equal(ns.t, web, ns.configMap("web").uid())
	assert.JSONEq(ns.t, data, ns.configMap("web").field(".data"))

	// The restored instance owns them.
	app.remove()
	ns.configMap("web").assertAbsent()
	ns.configMap("other").assertAbsent()
}

func TestBackupRestoredInPlace(t *testing.T) {
	ns := serial(t)
	other := newNamespace(t)
	backups := map[*namespace]backup{ns: takeBackup(ns, revert), other: takeBackup(other, frozen)}

	ns.stopManager()
	restored := map[*namespace]types.UID{}
	for tenant, saved := range backups {
		for _, lost := range saved.objects {
			tenant.object(lost.GetKind(), lost.GetName()).destroy()
		}
		restored[tenant] = saved.restoreInto(tenant)
	}
	ns.startManager()

	for tenant, saved := range backups {
		saved.assertNothingLost(tenant, restored[tenant])
	}
}

func TestBackupRestoredIntoAnotherNamespace(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": revert, "frozen": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			saved := takeBackup(ns, mode)
			before := ns.configMap("web").version()

			other := ns.sibling("b")
			saved.assertNothingLost(other, saved.restoreInto(other))

			assert.Equal(t, before, ns.configMap("web").version(), "the original is untouched")
			ns.configMap("other").assertAlive()
			ns.instance("app").ready()
		})
	}
}

func TestFrozenInstanceRestoredWithoutItsObjectsAppliesThem(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(frozen, configMaps("web"))
	ns.settle()
	saved := app.get()
	app.remove()

	ns.restore(saved, "app")
	app.ready()
	ns.configMap("web").assertAlive()
}

func TestFrozenInstanceFindsObjectsThatAreRestoredAfterIt(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("b")
	app := ns.deploy(frozen, configMaps("near", "far, namespace: $NS-b"))
	ns.settle()
	near, far, saved := ns.configMap("near").get(), other.configMap("far").get(), app.get()
	app.remove()
	ns.restore(near, "near")
	ns.settle()
	ns.restore(saved, "app")
	app.reaches("Synced=False/Frozen")

	other.restore(far, "far").await(`.metadata.labels.templates\.v2\.stakater\.com/instance-uid`, string(app.uid()))
	app.remove()
	other.configMap("far").assertAbsent()
}
