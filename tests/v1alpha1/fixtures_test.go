package v1alpha1

import (
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	v1alpha1API = "templates.stakater.com/v1alpha1"
	v2alpha1API = "templates.v2.stakater.com/v2alpha1"
	ready       = `.status.conditions[?(@.type=="Ready")]`
)

// member creates the namespace $NS-suffix, with these labels and the one that the test's ClusterTemplateInstance selects.
func member(ns *framework.Namespace, suffix string, labels ...string) *framework.Namespace {
	ns.T.Helper()
	return ns.Sibling(suffix, append(labels, "fleet: $NS")...)
}

// publish applies the Template $NS, with these top-level fields.
func publish(ns *framework.Namespace, fields string) {
	ns.T.Helper()
	ns.Apply(header("Template", "$NS") + fields)
}

// instantiate applies the TemplateInstance "app" of Template $NS, with more fields of its spec.
func instantiate(ns *framework.Namespace, spec string) framework.Object {
	ns.T.Helper()
	ns.Apply(header("TemplateInstance", "app") + "spec: {template: $NS, " + spec + "}")
	return instance(ns, "app")
}

// instantiateInCluster applies the ClusterTemplateInstance $NS, which selects the test's members.
func instantiateInCluster(ns *framework.Namespace, spec string) framework.Object {
	ns.T.Helper()
	ns.Apply(header("ClusterTemplateInstance", "$NS") + "spec: {template: $NS, selector: {matchLabels: {fleet: $NS}}, " + spec + "}")
	return ns.ObjectOf(v1alpha1API, "ClusterTemplateInstance", "$NS")
}

func header(kind, name string) string {
	return "apiVersion: " + v1alpha1API + "\nkind: " + kind + "\nmetadata: {name: " + name + "}\n"
}

// configMap is a manifest in flow style, with one key.
func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {key: %q}}", name, value)
}

func secret(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %q}, stringData: {key: %q}}", name, value)
}

func clusterRole(name, note string) string {
	return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %q, annotations: {note: %q}}}", name, note)
}

func manifests(items ...string) string {
	return "resources:\n  manifests: [" + strings.Join(items, ", ") + "]\n"
}

// recordRequests returns a function that lists what the manager has since sent about the test's objects, as
// in "patch configmaps $NS/web".
func recordRequests(ns *framework.Namespace, keep func(controlplane.Request) bool) func() []string {
	ns.T.Helper()
	requests := framework.RecordAllRequests(ns.T)
	return func() (lines []string) {
		for _, r := range requests() {
			if keep(r) && strings.Contains(r.Namespace+r.Name, ns.Home) {
				lines = append(lines, strings.ReplaceAll(fmt.Sprintf("%s %s %s/%s", r.Verb, r.Resource, r.Namespace, r.Name), ns.Home, "$NS"))
			}
		}
		return lines
	}
}

// instance names a TemplateInstance of v1alpha1.
func instance(ns *framework.Namespace, name string) framework.Object {
	return ns.ObjectOf(v1alpha1API, "TemplateInstance", name)
}

// template names the Template $NS.
func template(ns *framework.Namespace) framework.Object {
	return ns.ObjectOf(v1alpha1API, "Template", "$NS")
}

// awaitDeployed waits until a TemplateInstance has deployed its Template.
func awaitDeployed(o framework.Object) {
	o.NS.T.Helper()
	o.Await(".status.status", "Deployed")
}

// awaitFleet waits until a ClusterTemplateInstance has deployed to this many namespaces. Ready alone may be about
// fewer, since the manager can learn of the instance before it learns of a namespace that was made just earlier.
func awaitFleet(o framework.Object, namespaces int) {
	o.NS.T.Helper()
	o.Await(ready+".status} {.status.namespaceCount", fmt.Sprint("True ", namespaces))
}

// awaitFailure waits until a TemplateInstance has failed for a reason, with a message that holds this text.
func awaitFailure(o framework.Object, reason, message string) {
	o.NS.T.Helper()
	framework.Eventually(o.NS.T, func() error {
		got, err := o.TryField(".status.status} {.status.reason}: {.status.message")
		if err == nil && (!strings.HasPrefix(got, "Failed "+reason+": ") || !strings.Contains(got, o.NS.Expand(message))) {
			return fmt.Errorf("%s says %q, and has not failed with %s and %q", o, got, reason, message)
		}
		return err
	})
}

// restart runs meanwhile with the manager stopped.
func restart(ns *framework.Namespace, meanwhile func()) {
	ns.T.Helper()
	ns.TerminateManager()
	meanwhile()
	ns.StartManager()
	awaitWebhooks(ns, true)
}

// awaitWebhooks waits for the API server to take up the manager's latest configuration.
func awaitWebhooks(ns *framework.Namespace, served bool) {
	ns.T.Helper()
	probe := instance(ns, "probe").Stub()
	probe.Object["spec"] = map[string]any{"template": "absent"}
	create := func() error {
		return framework.Cluster.Client.Create(ns.T.Context(), probe.DeepCopy(), client.DryRunAll)
	}
	if served {
		ns.AwaitError("does not exist", create)
	} else {
		framework.Eventually(ns.T, create)
	}
}
