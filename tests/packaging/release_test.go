package packaging

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const workloads = `
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: guarded}
spec:
  version: "1"
  sync: {mode: strict}
  gotemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, labels: {own: kept}, finalizers: [example.com/hold]}}"
---
{apiVersion: templates.v2.stakater.com/v2alpha1, kind: TemplateInstance, metadata: {name: guarded}, spec: {templateRef: {name: guarded, version: "1"}}}
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: baseline}
spec:
  instantiableBy: Sets
  sync: {mode: revert}
  gotemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: baseline}}"
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstanceSet
metadata: {name: baseline}
spec: {templateRef: {name: baseline}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kept}}}
---
apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata: {name: v1alpha1}
resources: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: v1alpha1}}]}
---
{apiVersion: templates.stakater.com/v1alpha1, kind: TemplateInstance, metadata: {name: v1alpha1}, spec: {template: v1alpha1}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: copied, finalizers: [templates.v2.stakater.com/template-instance-resource]}}
`

// publishedKind and webApp add a typed object to the workloads.
const (
	publishedKind = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: webapps, labels: {templates.v2.stakater.com/aggregate-to-operator: "true"}}
rules:
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create, patch]}
  - {apiGroups: [example.com], resources: [webapps, webapps/status], verbs: [get, list, watch, patch]}
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: webapp}
spec:
  api: {group: example.com, kind: WebApp}
  gotemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .instance.name }}'}}"
`
	webApp = "{apiVersion: example.com/v1, kind: WebApp, metadata: {name: shop}}"
)

// partial lets a user see all that release needs but the rendered kinds.
const partial = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: partial}
rules: [{apiGroups: [coordination.k8s.io, admissionregistration.k8s.io, templates.v2.stakater.com], resources: ["*"], verbs: [list]}]
`

// plugin runs `kubectl template`, and returns all that it prints.
func (c *cluster) plugin(t *testing.T, input, args string) framework.Output {
	t.Helper()
	path := t.TempDir()
	require.NoError(t, os.Symlink(c.Binary, filepath.Join(path, "kubectl-template")))
	kubectl := framework.Program{T: t, Path: c.Program("kubectl"), Env: []string{"PATH=" + path, "HOME=" + path, "KUBECONFIG=" + c.Kubeconfig}}
	return kubectl.Run(input, strings.Fields("template "+args)...)
}

// The steps follow the order in docs/install.md.
func TestReleaseKeepsTheWorkloadsThroughAnUninstall(t *testing.T) {
	t.Parallel()
	in := install(t, true)
	role, template, _ := strings.Cut(publishedKind, "---")
	in.KubectlWithInput(t, role, "apply -f -")
	in.tryExamples(t, "kept")
	in.MustApply(t, "kept", workloads+"---"+template)
	in.AwaitKubectl(t, "True", `get tpl webapp -n kept -o jsonpath={.status.conditions[?(@.type=="APIPublished")].status}`)
	framework.Eventually(t, func() error { return in.Apply(t.Context(), "kept", webApp) })
	in.AwaitKubectl(t, "Ready", "get ti webapp-shop -n kept -o jsonpath={.status.phase}")
	in.AwaitKubectl(t, "Ready", "get templateinstances.templates.v2.stakater.com guarded -n kept -o jsonpath={.status.phase}")
	in.AwaitKubectl(t, "1", "get templates.templates.v2.stakater.com guarded -n kept -o jsonpath={.status.versions[*].version}")
	in.AwaitKubectl(t, "v1alpha1", "get configmap v1alpha1 -n kept -o jsonpath={.metadata.ownerReferences[0].name}")
	in.AwaitKubectl(t, "1", "get tis baseline -n kept -o jsonpath={.status.instances.ready}")
	const all = "get configmaps baseline copied guarded shop v1alpha1 welcome -n kept -o "
	release := func(input, flags string, succeeds bool, fragments ...string) {
		t.Helper()
		result := in.plugin(t, input, "release "+flags)
		output := result.Stdout + result.Stderr
		require.Equal(t, succeeds, result.Code == 0, output)
		for _, fragment := range fragments {
			assert.Contains(t, output, fragment)
		}
	}
	before := in.Kubectl(t, all+"yaml")
	release("", "--yes", false, "holds the Lease "+system+"/template-operator")

	in.Kubectl(t, "-n "+system+" delete deployment template-operator --cascade=foreground")
	require.NoError(t, in.manager.Stop())
	release("", "--dry-run", true, "release  ConfigMap kept/guarded\n", "release  ConfigMap kept/copied\n", "release  Template kept/guarded\n",
		"release  TemplateInstanceSet kept/baseline\n", "delete   ValidatingWebhookConfiguration template-operator-strict\n", "Would release 17 objects and 2 webhook configurations")
	in.KubectlWithInput(t, partial, "apply -f -")
	in.Kubectl(t, "create clusterrolebinding partial --clusterrole=partial --user=partial")
	in.AwaitKubectl(t, "yes", "auth can-i list leases -A --as=partial")
	release("", "--dry-run --as=partial", false, "release  Template kept/guarded\n", "listing ConfigMap: ", "forbidden", "could not be searched; keep the CRDs")
	release("n\n", "", false, "[y/N]", "nothing was changed")
	release("", "", false, "--yes")
	assert.Equal(t, before, in.Kubectl(t, all+"yaml"))
	assert.Len(t, strings.Fields(in.Kubectl(t, "get validatingwebhookconfigurations -o name")), 2)

	// A CRD that is deleted too early waits for our finalizers, and discovery no longer says that its kind can be patched.
	in.Kubectl(t, "delete crd templates.templates.v2.stakater.com --wait=false")
	framework.Eventually(t, func() error {
		output, err := in.TryKubectl("", "get", "--raw", "/apis/templates.v2.stakater.com/v2alpha1")
		if err != nil || !strings.Contains(output, `"kind":"Template","verbs":["delete","deletecollection","get","list","watch"]`) {
			return errors.Join(errors.New("discovery says: "+output), err)
		}
		return nil
	})

	// A manager that was killed leaves its name in the Lease.
	in.Kubectl(t, "patch lease template-operator -n "+system+` --type=merge -p {"spec":{"holderIdentity":"killed","renewTime":"2020-01-01T00:00:00.000000Z"}}`)
	release("y\n", "", true, "Released 17 objects and 2 webhook configurations")
	release("", "", true, "Found nothing to release")
	assert.Empty(t, in.Kubectl(t, "get validatingwebhookconfigurations -o name"))
	assert.Empty(t, in.Kubectl(t, all+"jsonpath={.items[*].metadata.ownerReferences}"))
	assert.JSONEq(t, `[{"own": "kept"}, ["example.com/hold"], {"templates.v2.stakater.com/instance-ref": "kept/guarded"}]`,
		in.Kubectl(t, "get configmap guarded -n kept -o jsonpath=[{.metadata.labels},{.metadata.finalizers},{.metadata.annotations}]"))
	assert.NotContains(t, in.Kubectl(t, "get ti baseline -n kept -o jsonpath={.metadata}"), "/set-")
	assert.Contains(t, in.Kubectl(t, "get secrets -n "+system+" -o jsonpath={.items[*].metadata.annotations}"), `/revision-of":"kept/guarded"`, "the history stays")

	// The CRD stays, and so does the mark from which the instance's objects have their names.
	assert.Empty(t, in.Kubectl(t, "get ti webapp-shop -n kept -o jsonpath={.metadata.labels}{.metadata.finalizers}"))
	assert.Contains(t, in.plugin(t, "", "tree webapp/shop -n kept").Stdout, "ConfigMap kept/shop")
	in.Kubectl(t, "delete webapp shop -n kept --timeout="+framework.Timeout.String())

	// With no manager, a finalizer would strand the set, and the webhook of sets would refuse the instance's deletion.
	in.Kubectl(t, "delete tis/baseline ti/baseline -n kept --timeout="+framework.Timeout.String())
	in.Kubectl(t, "delete crd templateinstancesets.templates.v2.stakater.com")
	release("", "", true, "Found nothing to release")
	assert.Contains(t, in.plugin(t, "", "tree tis/baseline -n kept").Stderr, "the cluster lacks the CRD of its kind")
	const set = "{apiVersion: templates.v2.stakater.com/v2alpha1, kind: TemplateInstanceSet, metadata: {name: a}, spec: {templateRef: {name: a}, namespaceSelector: {}}}"
	assert.Contains(t, in.plugin(t, set, "diff -n kept -f -").Stderr, "the cluster lacks the CRD of its kind")
	assert.Contains(t, in.plugin(t, "", "tree guarded -n kept").Stdout, "ConfigMap kept/guarded")

	in.Kubectl(t, "delete --ignore-not-found --wait=false -f "+in.dist+"/install.yaml")
	in.Kubectl(t, "delete --ignore-not-found -f "+in.dist+"/crds.yaml -f "+in.dist+"/crds-v1alpha1.yaml --timeout="+framework.Timeout.String())
	assert.Equal(t, "baseline copied guarded shop v1alpha1 welcome", in.Kubectl(t, all+"jsonpath={.items[*].metadata.name}{.items[*].metadata.deletionTimestamp}"))
	in.Kubectl(t, "delete configmaps baseline copied shop v1alpha1 welcome -n kept --timeout="+framework.Timeout.String())
}
