package ship

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const workloads = `
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: guarded}
spec:
  sync: {mode: strict}
  gotemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, labels: {own: kept}, finalizers: [example.com/hold]}}"
---
{apiVersion: templates.v2.stakater.com/v2alpha1, kind: TemplateInstance, metadata: {name: guarded}, spec: {templateRef: {name: guarded}}}
---
apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata: {name: older}
resources: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: older}}]}
---
{apiVersion: templates.stakater.com/v1alpha1, kind: TemplateInstance, metadata: {name: older}, spec: {template: older}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: copied, finalizers: [templates.v2.stakater.com/template-instance-resource]}}
`

// partial lets a user see all that release needs but the rendered kinds.
const partial = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: partial}
rules: [{apiGroups: [coordination.k8s.io, admissionregistration.k8s.io, templates.v2.stakater.com], resources: ["*"], verbs: [list]}]
`

// plugin runs `kubectl template`, and returns all that it prints.
func (c *cluster) plugin(t *testing.T, input, args string) (string, error) {
	t.Helper()
	path := t.TempDir()
	require.NoError(t, os.Symlink(c.binary, filepath.Join(path, "kubectl-template")))
	command := exec.Command(c.Program("kubectl"), strings.Fields("template "+args)...)
	command.Env, command.Stdin = []string{"PATH=" + path, "HOME=" + path, "KUBECONFIG=" + c.kubeconfig}, strings.NewReader(input)
	output, err := command.CombinedOutput()
	return string(output), err
}

// The steps follow the order in docs/install.md.
func TestReleaseKeepsTheWorkloadsThroughAnUninstall(t *testing.T) {
	t.Parallel()
	in := install(t, true)
	in.tryExamples(t, "kept")
	in.apply(t, "kept", workloads)
	in.await(t, "Ready", "get templateinstances.templates.v2.stakater.com guarded -n kept -o jsonpath={.status.phase}")
	in.await(t, "older", "get configmap older -n kept -o jsonpath={.metadata.ownerReferences[0].name}")
	const all = "get configmaps copied guarded older welcome -n kept -o "
	release := func(input, flags string, succeeds bool, fragments ...string) {
		t.Helper()
		output, err := in.plugin(t, input, "release "+flags)
		require.Equal(t, succeeds, err == nil, output)
		for _, fragment := range fragments {
			assert.Contains(t, output, fragment)
		}
	}
	before := in.kubectl(t, all+"yaml")
	release("", "--yes", false, "holds the Lease "+system+"/template-operator")

	in.kubectl(t, "-n "+system+" delete deployment template-operator --cascade=foreground")
	require.NoError(t, in.manager.Stop())
	release("", "--dry-run", true, "release  ConfigMap kept/guarded\n", "release  ConfigMap kept/copied\n", "release  Template kept/guarded\n",
		"delete   ValidatingWebhookConfiguration template-operator-strict\n", "Would release 8 objects and 2 webhook configurations")
	in.pipe(t, partial, "apply -f -")
	in.kubectl(t, "create clusterrolebinding partial --clusterrole=partial --user=partial")
	in.await(t, "yes", "auth can-i list leases -A --as=partial")
	release("", "--dry-run --as=partial", false, "release  Template kept/guarded\n", "listing ConfigMap: ", "forbidden", "could not be searched; keep the CRDs")
	release("n\n", "", false, "[y/N]", "nothing was changed")
	release("", "", false, "--yes")
	assert.Equal(t, before, in.kubectl(t, all+"yaml"))
	assert.Len(t, strings.Fields(in.kubectl(t, "get validatingwebhookconfigurations -o name")), 2)

	// A CRD that is deleted too early waits for our finalizers, and discovery no longer says that its kind can be patched.
	in.kubectl(t, "delete crd templates.templates.v2.stakater.com --wait=false")
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		output, err := in.try("", "get", "--raw", "/apis/templates.v2.stakater.com/v2alpha1")
		assert.NoError(t, err)
		assert.Contains(t, output, `"kind":"Template","verbs":["delete","deletecollection","get","list","watch"]`)
	}, patience, 100*time.Millisecond)

	// A manager that was killed leaves its name in the Lease.
	in.kubectl(t, "patch lease template-operator -n "+system+` --type=merge -p {"spec":{"holderIdentity":"killed","renewTime":"2020-01-01T00:00:00.000000Z"}}`)
	release("y\n", "", true, "Released 8 objects and 2 webhook configurations")
	release("", "", true, "Found nothing to release")
	assert.Empty(t, in.kubectl(t, "get validatingwebhookconfigurations -o name"))
	assert.Empty(t, in.kubectl(t, all+"jsonpath={.items[*].metadata.ownerReferences}"))
	assert.JSONEq(t, `[{"own": "kept"}, ["example.com/hold"], {"templates.v2.stakater.com/instance-ref": "kept/guarded"}]`,
		in.kubectl(t, "get configmap guarded -n kept -o jsonpath=[{.metadata.labels},{.metadata.finalizers},{.metadata.annotations}]"))

	in.kubectl(t, "delete --ignore-not-found --wait=false -f "+in.dist+"/install.yaml")
	in.kubectl(t, "delete --ignore-not-found -f "+in.dist+"/crds.yaml -f "+in.dist+"/crds-v1alpha1.yaml --timeout="+patience.String())
	assert.Equal(t, "copied guarded older welcome", in.kubectl(t, all+"jsonpath={.items[*].metadata.name}{.items[*].metadata.deletionTimestamp}"))
	in.kubectl(t, "delete configmaps copied older welcome -n kept --timeout="+patience.String())
}
