package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnotherPublishersTemplateGetsOnlyTheValuesThatTheNamespaceHolds(t *testing.T) {
	ns := framework.Parallel(t)
	tenant := ns.Sibling("b")
	body := func(adminNamespace string) string {
		return "{{ $admin := randAlphaNum 24 }}\n{{ $user := randAlphaNum 24 }}\n" +
			framework.ConfigMap("admin, namespace: "+adminNamespace, "{{ quote $admin }}") + framework.ConfigMap("user", "{{ quote $user }}")
	}
	ns.Publish(framework.Revert+framework.Anywhere, body("$NS"))
	app := tenant.Instantiate("app", "")
	app.Ready()
	admin, user := ns.ConfigMap("admin").Field(".data.key"), tenant.ConfigMap("user").Field(".data.key")

	ns.PublishAs("renamed", framework.Revert+framework.Anywhere, body("$NS"))
	app.Patch("spec: {templateRef: {name: renamed}}")
	app.Ready()
	assert.Equal(t, admin, ns.ConfigMap("admin").Field(".data.key"), "the same publisher gets every value")

	tenant.PublishAs("own", framework.Revert, body("$NS-b"))
	app.Patch("spec: {templateRef: {name: own, namespace: $NS-b}}")
	app.Ready()
	assert.NotEqual(t, admin, tenant.ConfigMap("admin").Field(".data.key"))
	assert.Equal(t, user, tenant.ConfigMap("user").Field(".data.key"))
}

func TestCopyInheritsNoValueThatItCouldHaveGuessed(t *testing.T) {
	ns := framework.Parallel(t)
	const call = "{{ randNumeric 3 | quote }}"
	ns.Deploy(framework.Revert, framework.Manifest("ConfigMap", "name: pins", "data:\n  a: "+call+"\n  b: "+call+"\n  c: "+call+"\n  d: "+call))
	pins := ns.ConfigMap("pins")
	var guesses strings.Builder
	for pin := range 1000 {
		fmt.Fprintf(&guesses, "%03d ", pin)
	}
	claim := pins.Get()
	claim.Object["data"] = map[string]any{"a": guesses.String()}

	other := ns.Sibling("b")
	other.Restore(ns.Object("Template", "app").Get(), "app")
	copied := other.Restore(claim, "pins")
	other.Restore(ns.Instance("app").Get(), "app")
	other.Instance("app").Ready()
	assert.NotEqual(t, pins.Field(".data"), copied.Field(".data"))
}

func TestCopyGeneratesNothingWhileItCannotSeeItsObjects(t *testing.T) {
	ns := framework.Parallel(t)
	api := serveWidgetAPI(ns)
	api.listStatus.Store(http.StatusInternalServerError)
	// Until the manager has discovered the kind, it has no objects to look for.
	ns.PublishAs("probe", framework.Revert, framework.Manifest("Widget", "name: probe", ""))
	ns.Apply(framework.Manifest("TemplateInstance", "name: probe", "spec: {templateRef: {name: probe}}"))
	ns.Instance("probe").Reaches("Ready=False/ApplyFailed", "forbidden to patch")

	ns.Publish(framework.Revert, framework.ConfigMap("web", "{{ uuidv4 }}"))
	ns.Apply(framework.Manifest("TemplateInstance", "name: app, annotations: {$P/tracked-gvks: "+framework.WidgetGroup+"/v1/Widget}", "spec: {templateRef: {name: app}}"))
	app := ns.Instance("app")

	app.Reaches("Ready=False/ApplyFailed", "widgets answer 500")
	assert.Empty(t, generatedSecrets(app))

	api.listStatus.Store(http.StatusOK)
	app.Ready()
	assert.Len(t, generatedSecrets(app), 1)
}
