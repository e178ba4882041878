package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const recreatable = "name: web, annotations: {$P/recreate: 'true'}"

func TestImmutableFieldFailsClearly(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.Deployment("name: web", "first", 1, framework.OneContainer))
	web := ns.Object("Deployment", "web")
	first := web.UID()

	ns.Publish(framework.Revert, framework.Deployment("name: web", "second", 1, framework.OneContainer))
	status := app.Reaches("Applied=False/ApplyFailed", "spec.selector", "immutable", "$P/recreate")
	assert.Equal(t, []string{"Deployment/web"}, framework.FailedResources(status))
	assert.Equal(t, first, web.UID())

	// Following the message's advice is enough.
	deletions := ns.RecordLog("Deleted an object to create it again", "Deployment $NS/web")
	ns.Publish(framework.Revert, framework.Deployment(recreatable, "second", 1, framework.OneContainer))
	app.Ready()
	assert.NotEqual(t, first, web.UID())
	assert.Equal(t, "second", web.Field(".spec.selector.matchLabels.app"))
	assert.Len(t, deletions(), 1)
}

func TestRecreateBesideOtherChanges(t *testing.T) {
	ns := framework.Parallel(t)
	body := func(value string) string {
		return framework.Manifest("ConfigMap", recreatable, "immutable: true\ndata: {key: "+value+"}") + framework.ConfigMap("plain", value)
	}
	app := ns.Deploy(framework.Revert, body("first"))
	plain := ns.ConfigMap("plain").UID()

	ns.Publish(framework.Revert, body("second"))
	app.Ready()
	assert.Equal(t, "second", ns.ConfigMap("web").Field(".data.key"))
	assert.Equal(t, "second", ns.ConfigMap("plain").Field(".data.key"))
	assert.Equal(t, plain, ns.ConfigMap("plain").UID())
}

func TestRecreateActsOnThatErrorOnly(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		reason, label string
		replicas      int
		want          string
	}{
		{"an ordinary update", "first", 2, "Applied=True/Success"},
		{"another error", "first", -1, "Applied=False/ApplyFailed"},
		{"the replacement would be refused too", "second", -1, "Applied=False/ApplyFailed"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(framework.Revert, framework.Deployment(recreatable, "first", 1, framework.OneContainer))
			web := ns.Object("Deployment", "web")
			first := web.UID()

			ns.Publish(framework.Revert, framework.Deployment(recreatable, tc.label, tc.replicas, framework.OneContainer))
			ns.Settle()
			app.Reaches(tc.want)
			web.AssertAlive()
			assert.Equal(t, first, web.UID())
		})
	}
}
