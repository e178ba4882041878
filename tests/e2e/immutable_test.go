package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const recreatable = "name: web, annotations: {$P/recreate: 'true'}"

func TestImmutableFieldFailsClearly(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, deployment("name: web", "first", 1, oneContainer))
	web := ns.object("Deployment", "web")
	first := web.uid()

	ns.publish(revert, deployment("name: web", "second", 1, oneContainer))
	status := app.reaches("Applied=False/ApplyFailed", "spec.selector", "immutable", "$P/recreate")
	assert.Equal(t, []string{"Deployment/web"}, failedResources(status))
	assert.Equal(t, first, web.uid())

	// Following the message's advice is enough.
	ns.publish(revert, deployment(recreatable, "second", 1, oneContainer))
	app.ready()
	assert.NotEqual(t, first, web.uid())
	assert.Equal(t, "second", web.field(".spec.selector.matchLabels.app"))
}

func TestRecreateBesideOtherChanges(t *testing.T) {
	ns := parallel(t)
	body := func(value string) string {
		return manifest("ConfigMap", recreatable, "immutable: true\ndata: {key: "+value+"}") + configMap("plain", value)
	}
	app := ns.deploy(revert, body("first"))
	plain := ns.configMap("plain").uid()

	ns.publish(revert, body("second"))
	app.ready()
	assert.Equal(t, "second", ns.configMap("web").field(".data.key"))
	assert.Equal(t, "second", ns.configMap("plain").field(".data.key"))
	assert.Equal(t, plain, ns.configMap("plain").uid())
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
			ns := parallel(t)
			app := ns.deploy(revert, deployment(recreatable, "first", 1, oneContainer))
			web := ns.object("Deployment", "web")
			first := web.uid()

			ns.publish(revert, deployment(recreatable, tc.label, tc.replicas, oneContainer))
			ns.settle()
			app.reaches(tc.want)
			web.assertAlive()
			assert.Equal(t, first, web.uid())
		})
	}
}
