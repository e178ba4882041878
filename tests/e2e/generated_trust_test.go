package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnotherPublishersTemplateGetsOnlyTheValuesThatTheNamespaceHolds(t *testing.T) {
	ns := parallel(t)
	tenant := ns.sibling("b")
	body := func(adminNamespace string) string {
		return "{{ $admin := randAlphaNum 24 }}\n{{ $user := randAlphaNum 24 }}\n" +
			configMap("admin, namespace: "+adminNamespace, "{{ quote $admin }}") + configMap("user", "{{ quote $user }}")
	}
	ns.publish(revert+anywhere, body("$NS"))
	app := tenant.instantiate("app", "")
	app.ready()
	admin, user := ns.configMap("admin").field(".data.key"), tenant.configMap("user").field(".data.key")

	ns.publishAs("renamed", revert+anywhere, body("$NS"))
	app.patch("spec: {templateRef: {name: renamed}}")
	app.ready()
	assert.Equal(t, admin, ns.configMap("admin").field(".data.key"), "the same publisher gets every value")

	tenant.publishAs("own", revert, body("$NS-b"))
	app.patch("spec: {templateRef: {name: own, namespace: $NS-b}}")
	app.ready()
	assert.NotEqual(t, admin, tenant.configMap("admin").field(".data.key"))
	assert.Equal(t, user, tenant.configMap("user").field(".data.key"))
}

func TestCopyInheritsNoValueThatItCouldHaveGuessed(t *testing.T) {
	ns := parallel(t)
	const call = "{{ randNumeric 3 | quote }}"
	ns.deploy(revert, manifest("ConfigMap", "name: pins", "data:\n  a: "+call+"\n  b: "+call+"\n  c: "+call+"\n  d: "+call))
	pins := ns.configMap("pins")
	var guesses strings.Builder
	for pin := range 1000 {
		fmt.Fprintf(&guesses, "%03d ", pin)
	}
	claim := pins.get()
	claim.Object["data"] = map[string]any{"a": guesses.String()}

	other := ns.sibling("b")
	other.restore(ns.object("Template", "app").get(), "app")
	copied := other.restore(claim, "pins")
	other.restore(ns.instance("app").get(), "app")
	other.instance("app").ready()
	assert.NotEqual(t, pins.field(".data"), copied.field(".data"))
}

func TestCopyGeneratesNothingWhileItCannotSeeItsObjects(t *testing.T) {
	ns := parallel(t)
	api := ns.serveWidgetAPI()
	api.listStatus.Store(http.StatusInternalServerError)
	ns.publish(revert, configMap("web", "{{ uuidv4 }}"))
	ns.apply(manifest("TemplateInstance", "name: app, annotations: {$P/tracked-gvks: "+widgetGroup+"/v1/Widget}", "spec: {templateRef: {name: app}}"))
	app := ns.instance("app")

	app.reaches("Ready=False/ApplyFailed", "widgets answer 500")
	assert.Empty(t, app.generatedRecords())

	api.listStatus.Store(http.StatusOK)
	app.ready()
	assert.Len(t, app.generatedRecords(), 1)
}
