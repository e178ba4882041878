package e2e

import "testing"

const keptInOwnNamespace = "data, namespace: $NS-made, annotations: {" + orphanPolicy + "}"

func TestInterruptedTeardownKeepsTheNamespaceOfAKeptObject(t *testing.T) {
	ns := parallel(t)
	ns.grant("", "namespaces")
	app := ns.deploy(revert, manifest("Namespace", "name: $NS-made", "")+configMaps(keptInOwnNamespace))
	made, admin := ns.object("Namespace", "$NS-made"), actor{ns: ns, client: cluster.Client}
	ns.apply(manifest("ValidatingAdmissionPolicy", "name: $NS", `spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [UPDATE], resourceNames: [$NS-made]}]
  validations: [{expression: "false", message: refused by policy}]`) +
		manifest("ValidatingAdmissionPolicyBinding", "name: $NS", "spec: {policyName: $NS, validationActions: [Deny]}"))
	ns.awaitError("refused by policy", func() error { return admin.tryPatch(made, "metadata: {labels: {a: b}}") })

	app.delete()
	app.reaches("Deleting=False/DeletionBlocked", "refused by policy")
	ns.object("ValidatingAdmissionPolicyBinding", "$NS").delete()
	app.awaitGone()
	made.assertReleased(app)
	ns.sibling("made").configMap("data").assertReleased(app)
}

func TestNamespaceOutlastsAnIncompleteSearchForWhatItHolds(t *testing.T) {
	ns := parallel(t)
	ns.grant("", "namespaces")
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets", "list", "watch", "create", "patch", "delete")
	ns.publish(frozen, manifest("Namespace", "name: $NS-made", "")+manifest("Widget", "name: "+keptInOwnNamespace, ""))
	app := ns.instantiate("app", "")
	app.reaches("Synced=False/Frozen")
	// Without its label only a get finds it, and the operator may not get.
	kept := ns.sibling("made").object("Widget", "data")
	kept.patch("metadata: {labels: {$P/instance-uid: null}}")
	ns.settle()

	app.delete()
	app.reaches("Deleting=False/DeletionBlocked", "Widget $NS-made/data", "forbidden")
	ns.object("Namespace", "$NS-made").assertAlive()

	ns.grant(widgetGroup, "widgets", "get")
	app.awaitGone()
	ns.object("Namespace", "$NS-made").assertReleased(app)
	kept.assertReleased(app)
}
