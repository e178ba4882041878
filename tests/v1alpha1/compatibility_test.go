package v1alpha1

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnEditOfAServiceAccountIsReverted(t *testing.T) {
	ns := framework.Parallel(t)
	a := member(ns, "a")
	publish(ns, manifests("{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, automountServiceAccountToken: false}"))
	awaitFleet(instantiateInCluster(ns, "sync: true"), 1)

	account := a.Object("ServiceAccount", "robot")
	account.Patch("automountServiceAccountToken: true\nimagePullSecrets: [{name: added}]")
	account.Await(".automountServiceAccountToken", "false")
	account.AssertField(".imagePullSecrets[*].name", "added")
}

func TestAnIgnoredObjectIsResetOnlyByAChangeOfItsOwnRender(t *testing.T) {
	ns := framework.Parallel(t)
	a := member(ns, "a")
	publish(ns, manifests(configMap("ignored", "first"), configMap("other", "first")))
	awaitFleet(instantiateInCluster(ns, "sync: true"), 1)
	ignored := a.ConfigMap("ignored")
	ignored.Patch(ignoreUpdates)

	publish(ns, manifests(configMap("ignored", "first"), configMap("other", "second")))
	a.ConfigMap("other").Await(".data.key", "second")
	ns.Settle()
	ignored.AssertField(".data.key", "mine")

	publish(ns, manifests(configMap("ignored", "second"), configMap("other", "second")))
	ignored.Await(".data.key", "second")
}
