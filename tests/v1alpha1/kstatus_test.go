package v1alpha1

import (
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestKstatusWaitsUntilAnInstanceIsDeployed(t *testing.T) {
	ns := framework.Parallel(t)
	member(ns, "a")
	const required = "parameters: [{name: V, required: true}]\n"
	publish(ns, required+manifests(configMap("web", "${V}")))
	instances := []framework.Object{
		ns.CreateUnobserved(header("TemplateInstance", "app") + "spec: {template: $NS}"),
		ns.CreateUnobserved(header("ClusterTemplateInstance", "$NS") + "spec: {template: $NS, selector: {matchLabels: {fleet: $NS}}}"),
	}
	for _, app := range instances {
		app.Await(ready+".reason", "ErrorReplaceParameters")
		app.AwaitKstatus(kstatus.InProgressStatus)

		app.Patch("spec: {parameters: [{name: V, value: one}]}")
		app.AwaitKstatus(kstatus.CurrentStatus)

		// Without sync an edit deploys nothing, and must not hold up a wait either.
		app.Patch("spec: {parameters: null}")
		app.AwaitKstatus(kstatus.CurrentStatus)

		app.Patch("spec: {sync: true}")
		app.AwaitKstatus(kstatus.InProgressStatus)
	}
}
