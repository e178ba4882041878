package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnEmptyExplicitAdmitsOnlyTheTemplatesNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("other")
	ns.Publish("targetNamespaces: {explicit: {}}", framework.ConfigMaps("web"))

	ns.Instantiate("app", "").Ready()
	other.Instantiate("app", "").Reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")
	other.ConfigMap("web").AssertAbsent()
}
