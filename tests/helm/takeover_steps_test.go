package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// inTwoSteps is a Deployment, which nothing makes healthy, and two objects that laterStep puts behind it.
var inTwoSteps = framework.ChartFiles{"templates/all.yaml": framework.Deployment("name: web", "web", 1, framework.OneContainer) +
	framework.ConfigMaps("later, labels: {step: later}") + framework.Manifest("Secret", "name: db, labels: {step: later}", "stringData: {password: given}")}

const laterStep = `patches: [{target: {labelSelector: {matchLabels: {step: later}}}, patch: "metadata: {annotations: {$P/step: '1'}}"}]` + "\n"

func TestWhatAClosedStepHoldsStaysHelms(t *testing.T) {
	r := install(framework.Serial(t), "v3", inTwoSteps)
	later, secret := r.ConfigMap("later"), r.Object("Secret", "db")
	versions := func() []string { return []string{later.Version(), secret.Version()} }
	before := versions()
	app := r.publish("sync: {mode: strict}", takeOver+laterStep, "first")
	status := app.Reaches("Applied=Unknown/Waiting", "step 1")
	assert.Equal(t, []string{"Deployment/web"}, framework.ListedResources(status))

	r.CrashManager()
	r.StartManager()
	r.Settle()
	app.Remove()
	assert.Equal(t, before, versions())

	app = r.publish(framework.Revert, takeOver+laterStep, "first")
	app.Reaches("Applied=Unknown/Waiting", "step 1")
	r.RunDeploymentController()
	app.Ready()
	later.AssertField(framework.Annotation("deletion-policy"), "Orphan")
	secret.AssertField(framework.Annotation("deletion-policy"), "Orphan")
}

func TestATakeoverComparesASecretAsItIsPatched(t *testing.T) {
	r := install(framework.Parallel(t), "v4", inTwoSteps)
	patch := func(data string) string {
		return takeOver + `patches: [{target: {kind: Secret}, patch: "stringData: ` + data + `"}]` + "\n"
	}
	r.publish(framework.Revert, patch("{password: other}"), "first").Reaches("Rendered=False/GeneratedValueConflict", `key "password"`, "sync.ignoreFields")
	r.publish(framework.Revert, patch("{more: other}"), "first").Ready()
	r.Object("Secret", "db").AssertField(".data.password", framework.Base64("given"))
}
