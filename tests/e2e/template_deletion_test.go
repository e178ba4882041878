package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestTemplateDeletionWaitsForItsInstances(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish(framework.Revert+framework.Anywhere, framework.ConfigMaps("web"))
	first, last := ns.Instantiate("first", ""), ns.Sibling("b").Instantiate("last", "")
	first.Ready()
	last.Ready()
	tpl.Reaches("Valid=True/ValidationSucceeded")

	tpl.Delete()
	tpl.Reaches("Deleting=False/DeletionBlocked", "first", "last")

	first.Remove()
	ns.Settle()
	tpl.Reaches("Deleting=False/DeletionBlocked", "last")
	last.NS.ConfigMap("web").AssertAlive()

	last.Delete()
	tpl.AwaitGone()
}

func TestRefusedInstanceCannotHoldATemplate(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish("", framework.ConfigMaps("web"))
	tpl.Reaches("Valid=True/ValidationSucceeded")
	outsider := ns.Sibling("b").Instantiate("app", "")
	outsider.Reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")

	tpl.Remove()
	outsider.Reaches("TemplateResolved=False/TemplateNotFound")
}

func TestAdmittedInstanceWithoutObjectsHoldsItsTemplate(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish("parameters: [{name: a, required: true}]", framework.ConfigMaps("web"))
	tpl.Reaches("Valid=True/ValidationSucceeded")
	app := ns.Instantiate("app", "")
	app.Reaches("ParametersValid=False/InvalidParameter")

	tpl.Delete()
	tpl.Reaches("Deleting=False/DeletionBlocked")

	app.Patch("spec: {templateRef: {name: another}}")
	tpl.AwaitGone()
}

func TestRevokedInstanceWithObjectsHoldsItsTemplate(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+framework.Anywhere, framework.ConfigMaps("web"))
	tenant := ns.Sibling("b").Instantiate("tenant", "")
	tenant.Ready()
	tpl := ns.Publish(framework.Revert, framework.ConfigMaps("web"))
	tpl.Reaches("Valid=True/ValidationSucceeded")
	tenant.Reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")

	tpl.Delete()
	tpl.Reaches("Deleting=False/DeletionBlocked", "tenant")

	tenant.Delete()
	tpl.AwaitGone()
}
