package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/tests/framework"
)

// deployToSibling returns an instance with a password in the namespace $NS-suffix, and its record.
func deployToSibling(ns *framework.Namespace, suffix string) (app framework.Instance, record framework.Object, password string) {
	ns.T.Helper()
	ns.Publish(framework.Revert+framework.Anywhere, secretWith("db", randomToken))
	app = ns.Sibling(suffix).Instantiate("app", "")
	app.Ready()
	return app, generatedSecrets(app)[0], keyOf(app.NS, "db")
}

// abandon removes an instance and its Secret behind the operator's back.
func abandon(app framework.Instance) {
	app.NS.T.Helper()
	app.Destroy()
	app.NS.Object("Secret", "db").Destroy()
}

func TestARecordGoesWithItsNamespaceThoughTheFinalizerWasTakenOff(t *testing.T) {
	ns := framework.Parallel(t)
	tenant := ns.Sibling("b")
	ns.Publish(framework.Revert+framework.Anywhere, secretWith("db", randomToken)+framework.ConfigMaps("stuck"))
	app := tenant.Instantiate("app", "")
	app.Ready()
	record := generatedSecrets(app)[0]

	allow := tenant.RefuseDeletion("stuck")
	app.Delete()
	app.Reaches("Deleting=False/DeletionBlocked")
	app.Patch("metadata: {finalizers: null}")
	app.AwaitGone()
	ns.Settle()
	allow()
	record.AssertAlive()

	tenant.Self().Delete()
	record.AwaitGone()
}

func TestARecordOfAnEarlierReleaseGoesWithItsNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	app, record, _ := deployToSibling(ns, "b")
	saved := record.Get()
	app.Remove()

	// An earlier release did not bind its records to their namespaces.
	unbound := saved.DeepCopy()
	unstructured.RemoveNestedField(unbound.Object, "metadata", "annotations", framework.Prefix+"generated-in")
	record.NS.Restore(unbound, record.Name)
	app.NS.Self().Delete()
	record.AwaitGone()
}

func TestANamespaceOfTheSameNameGetsNoOldPasswordsUnlessItIsRestored(t *testing.T) {
	ns := framework.Serial(t)
	reused, _, oldPassword := deployToSibling(ns, "reused")
	gone, goneRecord, _ := deployToSibling(ns, "gone")
	restored, record, password := deployToSibling(ns, "restored")
	savedRecord := record.Get()

	ns.StopManager()
	for _, app := range []framework.Instance{reused, gone, restored} {
		abandon(app)
		app.NS.Self().Delete()
	}
	record.Remove()
	record.NS.Restore(savedRecord, record.Name)
	for _, app := range []framework.Instance{reused, gone, restored} {
		app.NS.Self().AwaitGone()
	}
	ns.Sibling("reused").Instantiate("app", "")
	ns.StartManager()

	reused.Ready()
	assert.NotEqual(t, oldPassword, keyOf(reused.NS, "db"))
	goneRecord.AwaitGone()
	ns.Settle()
	ns.Sibling("restored").Instantiate("app", "").Ready()
	assert.Equal(t, password, keyOf(restored.NS, "db"))
}
