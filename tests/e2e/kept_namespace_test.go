package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

const keptInOwnNamespace = "data, namespace: $NS-made, annotations: {" + orphanPolicy + "}"

func TestInterruptedTeardownKeepsTheNamespaceOfAKeptObject(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("", "namespaces")
	app := ns.Deploy(framework.Revert, framework.Manifest("Namespace", "name: $NS-made", "")+framework.ConfigMaps(keptInOwnNamespace))
	made, admin := ns.Object("Namespace", "$NS-made"), framework.Actor{NS: ns, Client: framework.Cluster.Client}
	ns.Apply(framework.Manifest("ValidatingAdmissionPolicy", "name: $NS", `spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [UPDATE], resourceNames: [$NS-made]}]
  validations: [{expression: "false", message: refused by policy}]`) +
		framework.Manifest("ValidatingAdmissionPolicyBinding", "name: $NS", "spec: {policyName: $NS, validationActions: [Deny]}"))
	ns.AwaitError("refused by policy", func() error { return admin.TryPatch(made, "metadata: {labels: {a: b}}") })

	app.Delete()
	app.Reaches("Deleting=False/DeletionBlocked", "refused by policy")
	ns.Object("ValidatingAdmissionPolicyBinding", "$NS").Delete()
	app.AwaitGone()
	made.AssertOrphaned(app)
	ns.Sibling("made").ConfigMap("data").AssertOrphaned(app)
}

func TestNamespaceOutlastsAnIncompleteSearchForWhatItHolds(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("", "namespaces")
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets", "list", "watch", "create", "patch", "delete")
	ns.Publish(framework.Frozen, framework.Manifest("Namespace", "name: $NS-made", "")+framework.Manifest("Widget", "name: "+keptInOwnNamespace, ""))
	app := ns.Instantiate("app", "")
	app.Reaches("Synced=False/Frozen")
	// Without its label only a get finds it, and the operator may not get.
	kept := ns.Sibling("made").Object("Widget", "data")
	kept.Patch("metadata: {labels: {$P/instance-uid: null}}")
	ns.Settle()

	app.Delete()
	app.Reaches("Deleting=False/DeletionBlocked", "Widget $NS-made/data", "forbidden")
	ns.Object("Namespace", "$NS-made").AssertAlive()

	ns.Grant(framework.WidgetGroup, "widgets", "get")
	app.AwaitGone()
	ns.Object("Namespace", "$NS-made").AssertOrphaned(app)
	kept.AssertOrphaned(app)
}
