package e2e

import (
	"testing"
)

func TestTemplateDeletionWaitsForItsInstances(t *testing.T) {
	ns := parallel(t)
	tpl := ns.publish(revert+anywhere, configMaps("web"))
	first, last := ns.instantiate("first", ""), ns.sibling("b").instantiate("last", "")
	first.ready()
	last.ready()
	tpl.reaches("Valid=True/ValidationSucceeded")

	tpl.delete()
	tpl.reaches("Deleting=False/DeletionBlocked", "first", "last")

	first.remove()
	ns.settle()
	tpl.reaches("Deleting=False/DeletionBlocked", "last")
	last.ns.configMap("web").assertAlive()

	last.delete()
	tpl.awaitGone()
}

func TestRefusedInstanceCannotHoldATemplate(t *testing.T) {
	ns := parallel(t)
	tpl := ns.publish("", configMaps("web"))
	tpl.reaches("Valid=True/ValidationSucceeded")
	outsider := ns.sibling("b").instantiate("app", "")
	outsider.reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")

	tpl.remove()
	outsider.reaches("TemplateResolved=False/TemplateNotFound")
}

func TestAdmittedInstanceWithoutObjectsHoldsItsTemplate(t *testing.T) {
	ns := parallel(t)
	tpl := ns.publish("parameters: [{name: a, required: true}]", configMaps("web"))
	tpl.reaches("Valid=True/ValidationSucceeded")
	app := ns.instantiate("app", "")
	app.reaches("ParametersValid=False/InvalidParameter")

	tpl.delete()
	tpl.reaches("Deleting=False/DeletionBlocked")

	app.patch("spec: {templateRef: {name: another}}")
	tpl.awaitGone()
}

func TestRevokedInstanceWithObjectsHoldsItsTemplate(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert+anywhere, configMaps("web"))
	tenant := ns.sibling("b").instantiate("tenant", "")
	tenant.ready()
	tpl := ns.publish(revert, configMaps("web"))
	tpl.reaches("Valid=True/ValidationSucceeded")
	tenant.reaches("TargetNamespaceAllowed=False/NamespaceNotPermitted")

	tpl.delete()
	tpl.reaches("Deleting=False/DeletionBlocked", "tenant")

	tenant.delete()
	tpl.awaitGone()
}
