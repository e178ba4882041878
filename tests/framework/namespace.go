package framework

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// Prefix opens the operator's labels, annotations and finalizers. The tests spell out these marks,
// and conditions and reasons too, because users depend on the spelling.
const Prefix = "templates.v2.stakater.com/"

var sequence atomic.Int64

// NextID returns a number that no other call returns, to make a name unique.
func NextID() int64 { return sequence.Add(1) }

// Namespace is a namespace that one test has to itself. In any text given to the framework, $NS
// stands for the name of the test's first namespace, which also makes cluster-wide names unique,
// and $P/ for Prefix.
type Namespace struct {
	T    *testing.T
	Name string
	// Home is the name of the test's first namespace.
	Home   string
	serial bool
}

// Parallel opens a test that runs beside others.
func Parallel(t *testing.T) *Namespace {
	t.Helper()
	t.Parallel()
	return NewNamespace(t)
}

// Serial opens a top-level test that runs alone, before the parallel ones. The instances of earlier tests
// are still there, and those that fail keep retrying, so a test that counts all the manager does is Isolated.
func Serial(t *testing.T) *Namespace {
	t.Helper()
	ns := NewNamespace(t)
	ns.serial = true
	return ns
}

// NewNamespace gives a test that is already open one more namespace, which has a $NS of its own.
func NewNamespace(t *testing.T) *Namespace {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	name := fmt.Sprintf("e2e-%04d", NextID())
	ns := &Namespace{T: t, Name: name, Home: name}
	ns.Apply(Manifest("Namespace", "name: $NS", ""))
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		if lines := logLines(Cluster.ManagerLog(), name); len(lines) > 0 {
			t.Logf("the manager's log on %s:\n%s", name, strings.Join(lines[max(0, len(lines)-15):], "\n"))
		}
	})
	return ns
}

// Sibling creates the namespace $NS-suffix. Each label is written as in "tier: gold".
func (ns *Namespace) Sibling(suffix string, labels ...string) *Namespace {
	ns.T.Helper()
	sibling := *ns
	sibling.Name = ns.Home + "-" + suffix
	ns.Apply(Manifest("Namespace", "name: "+sibling.Name+", labels: {"+strings.Join(labels, ", ")+"}", ""))
	return &sibling
}

// Expand replaces $NS and $P/.
func (ns *Namespace) Expand(text string) string {
	return strings.NewReplacer("$NS", ns.Home, "$P/", Prefix).Replace(text)
}

// Apply applies manifests as an administrator, server-side, with the field manager "user".
func (ns *Namespace) Apply(manifests string) {
	ns.T.Helper()
	require.NoError(ns.T, ns.TryApply(manifests))
}

// TryApply is Apply, but returns the error.
func (ns *Namespace) TryApply(manifests string) error {
	return Cluster.Apply(ns.T.Context(), ns.Name, ns.Expand(manifests))
}

// InstallWidgets serves the kind Widget, in a group of this test's own. It grants nothing.
func (ns *Namespace) InstallWidgets() {
	ns.T.Helper()
	ns.Apply(CRD("Widget", ""))
	ns.Object("CustomResourceDefinition", WidgetCRD).Await(Established, "True")
	Eventually(ns.T, func() error {
		widget := ns.Object("Widget", "probe").Stub()
		return Cluster.Client.Create(ns.T.Context(), widget, client.DryRunAll)
	})
}

// RefuseDeletion has an admission policy refuse to delete a ConfigMap, until the returned function runs.
func (ns *Namespace) RefuseDeletion(name string) (allow func()) {
	ns.T.Helper()
	return ns.Refuse(`apiGroups: [""], resources: [configmaps], operations: [DELETE], resourceNames: [`+name+`]`, func() error {
		return Cluster.Client.Delete(ns.T.Context(), ns.ConfigMap(name).Stub(), client.DryRunAll)
	})
}

// Refuse has an admission policy refuse the requests in this namespace that a resource rule matches, until the returned
// function runs. probe is a dry run of such a request.
func (ns *Namespace) Refuse(rule string, probe func() error) (allow func()) {
	ns.T.Helper()
	ns.Apply(Manifest("ValidatingAdmissionPolicy", "name: $NS", `
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+ns.Name+`}}
    resourceRules:
      - {apiVersions: ["*"], `+rule+`}
  validations: [{expression: "false", message: refused by policy}]`) +
		Manifest("ValidatingAdmissionPolicyBinding", "name: $NS", "spec: {policyName: $NS, validationActions: [Deny]}"))
	ns.AwaitError("refused by policy", probe)
	return ns.Object("ValidatingAdmissionPolicyBinding", "$NS").Delete
}
