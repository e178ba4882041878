package v1alpha1

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestPruningWaitsForAKindThatIsNotServed(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	leaving := member(ns, "a")
	publish(ns, manifests("{apiVersion: "+framework.WidgetGroup+"/v1, kind: Widget, metadata: {name: web}}"))
	app, clusterApp := instantiate(ns, "sync: true"), instantiateInCluster(ns, "")
	awaitDeployed(app)
	awaitFleet(clusterApp, 1)

	ns.ServeWidgets(false)
	publish(ns, manifests(configMap("web", "x")))
	leaving.Self().Patch("metadata: {labels: {fleet: null}}")
	awaitFailure(app, "ErrorApplyingResources", "serves no version")
	clusterApp.Await(ready+".reason", "ErrorApplyingResources")

	ns.ServeWidgets(true)
	ns.Object("Widget", "web").AwaitGone()
	leaving.Object("Widget", "web").AwaitGone()
	awaitDeployed(app)
	awaitFleet(clusterApp, 0)
}
