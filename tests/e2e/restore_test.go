package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/tests/framework"
)

// backup is a namespace in use, saved: a Template, two objects (one with a user's data in it) and their instance.
type backup struct {
	objects []*unstructured.Unstructured
	frozen  bool
}

func takeBackup(ns *framework.Namespace, mode string) backup {
	ns.T.Helper()
	ns.Deploy(mode, framework.ConfigMaps("web", "other"))
	ns.ConfigMap("web").Patch("data: {added: by hand}")
	if mode == framework.Frozen {
		ns.ConfigMap("web").Patch("data: {key: edited}")
	}
	ns.Settle()
	saved := backup{frozen: mode == framework.Frozen}
	for _, o := range []framework.Object{ns.Object("Template", "app"), ns.ConfigMap("web"), ns.ConfigMap("other"), ns.Instance("app").Object} {
		saved.objects = append(saved.objects, o.Get())
	}
	return saved
}

// restoreInto returns the UID of the restored ConfigMap "web".
func (b backup) restoreInto(ns *framework.Namespace) (web types.UID) {
	ns.T.Helper()
	for _, saved := range b.objects {
		if saved.GetKind() == "TemplateInstance" && framework.Cluster.Manager != nil {
			ns.Settle()
		}
		if restored := ns.Restore(saved, saved.GetName()); restored.Name == "web" {
			web = restored.UID()
		}
	}
	return web
}

func (b backup) assertNothingLost(ns *framework.Namespace, web types.UID) {
	ns.T.Helper()
	app := ns.Instance("app")
	synced, data := "Synced=True/SyncActive", `{"key": "rendered", "added": "by hand"}`
	if b.frozen {
		synced, data = "Synced=False/Frozen", `{"key": "edited", "added": "by hand"}`
	}
	app.Reaches("Ready=True/Reconciled")
	ns.Settle()
	assert.Equal(ns.T, []string{"ConfigMap/other", "ConfigMap/web"}, framework.ListedResources(app.Reaches(synced)))
	assert.Equal(ns.T, web, ns.ConfigMap("web").UID())
	assert.JSONEq(ns.T, data, ns.ConfigMap("web").Field(".data"))

	// The restored instance owns them.
	app.Remove()
	ns.ConfigMap("web").AssertAbsent()
	ns.ConfigMap("other").AssertAbsent()
}

func TestBackupRestoredInPlace(t *testing.T) {
	ns := framework.Serial(t)
	other := framework.NewNamespace(t)
	backups := map[*framework.Namespace]backup{ns: takeBackup(ns, framework.Revert), other: takeBackup(other, framework.Frozen)}

	ns.StopManager()
	restored := map[*framework.Namespace]types.UID{}
	for tenant, saved := range backups {
		for _, lost := range saved.objects {
			tenant.Object(lost.GetKind(), lost.GetName()).Destroy()
		}
		restored[tenant] = saved.restoreInto(tenant)
	}
	ns.StartManager()

	for tenant, saved := range backups {
		saved.assertNothingLost(tenant, restored[tenant])
	}
}

func TestBackupRestoredIntoAnotherNamespace(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			saved := takeBackup(ns, mode)
			before := ns.ConfigMap("web").Version()

			other := ns.Sibling("b")
			saved.assertNothingLost(other, saved.restoreInto(other))

			ns.Settle()
			assert.Equal(t, before, ns.ConfigMap("web").Version(), "the original is untouched")
			ns.ConfigMap("other").AssertAlive()
			ns.Instance("app").Ready()
		})
	}
}

func TestFrozenInstanceRestoredWithoutItsObjectsAppliesThem(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen, framework.ConfigMaps("web"))
	ns.Settle()
	saved := app.Get()
	app.Remove()

	ns.Restore(saved, "app")
	app.Ready()
	ns.ConfigMap("web").AssertAlive()
}

func TestFrozenInstanceFindsObjectsThatAreRestoredAfterIt(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("b")
	app := ns.Deploy(framework.Frozen, framework.ConfigMaps("near", "far, namespace: $NS-b"))
	ns.Settle()
	near, far, saved := ns.ConfigMap("near").Get(), other.ConfigMap("far").Get(), app.Get()
	app.Remove()
	ns.Restore(near, "near")
	ns.Settle()
	ns.Restore(saved, "app")
	app.Reaches("Synced=False/Frozen")

	other.Restore(far, "far").Await(`.metadata.labels.templates\.v2\.stakater\.com/instance-uid`, string(app.UID()))
	app.Remove()
	other.ConfigMap("far").AssertAbsent()
}
