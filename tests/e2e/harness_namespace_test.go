package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

// prefix opens the operator's labels, annotations and finalizers. The tests spell out these marks,
// and conditions and reasons too, because users depend on the spelling.
const prefix = "templates.v2.stakater.com/"

var sequence atomic.Int64

// namespace is a namespace that one test has to itself. In any text given to the harness, $NS
// stands for the name of the test's first namespace, which also makes cluster-wide names unique,
// and $P/ for prefix.
type namespace struct {
	t      *testing.T
	name   string
	home   string
	serial bool
}

// parallel opens a test that runs beside others.
func parallel(t *testing.T) *namespace {
	t.Helper()
	t.Parallel()
	return newNamespace(t)
}

// serial opens a top-level test that runs alone, before the parallel ones.
func serial(t *testing.T) *namespace {
	t.Helper()
	ns := newNamespace(t)
	ns.serial = true
	return ns
}

func newNamespace(t *testing.T) *namespace {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	name := fmt.Sprintf("e2e-%04d", sequence.Add(1))
	ns := &namespace{t: t, name: name, home: name}
	ns.apply(manifest("Namespace", "name: $NS", ""))
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		if log := manager.LogTail(name, 15); log != "" {
			t.Logf("the manager's log on %s:\n%s", name, log)
		}
	})
	return ns
}

// sibling creates the namespace $NS-suffix.
func (ns *namespace) sibling(suffix string) *namespace {
	ns.t.Helper()
	sibling := *ns
	sibling.name = ns.home + "-" + suffix
	ns.apply(manifest("Namespace", "name: "+sibling.name, ""))
	return &sibling
}

func (ns *namespace) expand(text string) string {
	return strings.NewReplacer("$NS", ns.home, "$P/", prefix).Replace(text)
}

// apply applies manifests as an administrator, server-side, with the field manager "user".
func (ns *namespace) apply(manifests string) {
	ns.t.Helper()
	require.NoError(ns.t, ns.tryApply(manifests))
}

func (ns *namespace) tryApply(manifests string) error {
	return controlplane.Apply(ns.t.Context(), cluster.Client, ns.name, ns.expand(manifests))
}

// kubectl runs the real kubectl as an administrator, and returns its output.
func (ns *namespace) kubectl(args ...string) string {
	ns.t.Helper()
	cmd := exec.CommandContext(ns.t.Context(), cluster.Program("kubectl"), append(args, "--namespace", ns.name)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+adminKubeconfig, "KUBECACHEDIR="+filepath.Join(ns.t.TempDir(), "cache"))
	output, err := cmd.CombinedOutput()
	require.NoError(ns.t, err, "%s", output)
	return string(output)
}

// grant lets the operator use a resource, by default with every verb that managing it takes. A
// grant is cluster-wide and lasts, so a test of a missing right needs a kind of its own.
func (ns *namespace) grant(group, resource string, verbs ...string) {
	ns.t.Helper()
	if len(verbs) == 0 {
		verbs = []string{"get", "list", "watch", "create", "patch", "delete"}
	}
	group = ns.expand(group)
	name := metav1.ObjectMeta{Name: fmt.Sprintf("%s-grant-%d", ns.home, sequence.Add(1))}
	require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: name,
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}},
	}))
	require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: controlplane.OperatorUser}},
	}))
	eventually(ns.t, func() error {
		if verb := verbs[len(verbs)-1]; !ns.operatorMay(verb, group, resource) {
			return fmt.Errorf("the operator may not %s %s yet", verb, resource)
		}
		return nil
	})
}

func (ns *namespace) operatorMay(verb, group, resource string) bool {
	ns.t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               controlplane.OperatorUser,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource},
	}}
	require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), review))
	return review.Status.Allowed
}

// installWidgets serves the kind Widget, in a group of this test's own. It grants nothing.
func (ns *namespace) installWidgets() {
	ns.t.Helper()
	ns.apply(crd("Widget", ""))
	ns.object("CustomResourceDefinition", widgetCRD).await(established, "True")
	eventually(ns.t, func() error {
		widget := ns.object("Widget", "probe").stub()
		return cluster.Client.Create(ns.t.Context(), widget, client.DryRunAll)
	})
}

// refuseDeletion has an admission policy refuse to delete a ConfigMap, until the returned function runs.
func (ns *namespace) refuseDeletion(name string) (allow func()) {
	ns.t.Helper()
	ns.apply(manifest("ValidatingAdmissionPolicy", "name: $NS", `
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+ns.name+`}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [DELETE], resourceNames: [`+name+`]}
  validations: [{expression: "false", message: refused by policy}]`) +
		manifest("ValidatingAdmissionPolicyBinding", "name: $NS", "spec: {policyName: $NS, validationActions: [Deny]}"))
	eventually(ns.t, func() error {
		err := cluster.Client.Delete(ns.t.Context(), ns.configMap(name).stub(), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "refused by policy") {
			return fmt.Errorf("the policy is not in force: %v", fmt.Sprint(err))
		}
		return nil
	})
	return ns.object("ValidatingAdmissionPolicyBinding", "$NS").delete
}

// settle returns once the manager has dealt with what happened before the call. It sends a change
// through each of the manager's watches in turn (Namespace, Template, instance, rendered object),
// elsewhere, and waits for the passes that they cause, which queue behind the earlier ones.
func (ns *namespace) settle() {
	ns.t.Helper()
	barrier := newNamespace(ns.t)
	barrier.deploy(revert, configMaps("barrier"))
	for range 2 {
		barrier.configMap("barrier").patch("data: {key: drifted}")
		barrier.configMap("barrier").await(".data.key", "rendered")
	}
}

// record returns a function that lists what the manager has since asked about this namespace. It
// leaves out a Template's status, whose counts trail its instances by a second.
func (ns *namespace) record() func() requests {
	ns.t.Helper()
	start := len(allRequests(ns.t))
	return func() requests {
		ns.t.Helper()
		return allRequests(ns.t)[start:].where(func(r controlplane.Request) bool {
			return r.Resource != "templates/status" && (r.Namespace == ns.name || strings.Contains(r.Name, ns.name))
		})
	}
}

type requests []controlplane.Request

func allRequests(t *testing.T) requests {
	t.Helper()
	all, err := cluster.Audit.Requests()
	require.NoError(t, err)
	return all
}

func (all requests) where(keep func(controlplane.Request) bool) requests {
	var kept requests
	for _, request := range all {
		if keep(request) {
			kept = append(kept, request)
		}
	}
	return kept
}

func (all requests) writes() requests {
	return all.where(controlplane.Request.Writes)
}

func (all requests) to(resource string) requests {
	return all.where(func(r controlplane.Request) bool { return r.Resource == resource })
}

// lines describes each request, as in "patch configmaps/web" or "patch configmaps/web (dry run)".
func (all requests) lines() []string {
	var lines []string
	for _, request := range all {
		line := fmt.Sprintf("%s %s/%s", request.Verb, request.Resource, request.Name)
		if request.Query.Has("dryRun") {
			line += " (dry run)"
		}
		lines = append(lines, line)
	}
	return lines
}
