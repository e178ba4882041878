package v1alpha1

import (
	"strings"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestStatusFitsBesideALargeSpec(t *testing.T) {
	ns := framework.Parallel(t)
	const ballast = "parameters: [{name: BALLAST}]\n"
	publish(ns, ballast+manifests(configMap("web", "small")))
	app := instantiate(ns, "sync: true, parameters: [{name: BALLAST, value: "+strings.Repeat("x", 1_480_000)+"}]")
	awaitDeployed(app)

	publish(ns, ballast+manifests(configMap("web", strings.Repeat("x", 120_000)), configMap("not a name", "x")))
	awaitFailure(app, "ErrorApplyingResources", "not a name")
}
