package packaging

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
	"github.com/templateoperator/template-operator/tests/framework/ports"
)

// installation is a cluster that has nothing of the operator's but crds.yaml and install.yaml.
type installation struct {
	*cluster
	dist       string
	manifests  string
	deployment *appsv1.Deployment
	manager    *framework.Manager
	metrics    string
}

// The steps share a cluster and run in turn, so that each has only the rights that it grants.
func TestInstall(t *testing.T) {
	in := install(t, false)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"every role is shipped", in.shipsEveryRole},
		{"the pod is restricted and redundant", in.runsRestrictedPods},
		{"the memory limit fits the workers", in.fitsTheWorkers},
		{"the docs have every flag", in.documentsEveryFlag},
		{"the CSV's examples", in.csvExamples},
		{"the console's samples", in.consoleSamples},
		{"Templates are instrumented", in.instrumentsTemplates},
		{"Argo CD reads live status", in.argoReadsLiveStatus},
		{"overlays", in.overlaysGrant},
		{"sample onboarding", in.onboardingSample},
		{"sample web-app", in.webAppSample},
		{"sample web-app-kind", in.webAppKindSample},
		{"sample private-chart", in.privateChartSample},
		{"sample fan-out", in.fanOutSample},
		{"uninstall", in.uninstall},
	} {
		t.Run(step.name, step.run)
	}
}

// install also serves v1alpha1, if that is asked for.
func install(t *testing.T, v1alpha1 bool) *installation {
	in := &installation{cluster: startCluster(t, ""), dist: t.TempDir()}
	read(t, "Makefile") // This keeps a cached result from outliving a change to it.
	run(t, root, "make", "manifests", "DIST="+in.dist)
	manifests, err := os.ReadFile(filepath.Join(in.dist, "install.yaml"))
	require.NoError(t, err)
	in.manifests = string(manifests)
	in.deployment = only[appsv1.Deployment](t, in.manifests, "Deployment")

	in.removeOperator(t)
	in.Kubectl(t, "apply --server-side -f "+in.dist+"/crds.yaml -f "+in.dist+"/install.yaml")
	in.AwaitEstablished(t, "-f "+in.dist+"/crds.yaml")
	if v1alpha1 {
		in.Kubectl(t, "apply --server-side -f "+in.dist+"/crds-v1alpha1.yaml")
		in.AwaitEstablished(t, "-f "+in.dist+"/crds-v1alpha1.yaml")
	}

	free, err := ports.Claim(2)
	require.NoError(t, err)
	in.metrics = "127.0.0.1:" + free[1]
	// There is no pod network, so the Service leads to loopback. Its name is still what the
	// certificate is checked against.
	in.Kubectl(t, "patch service template-operator-webhook -n "+system+
		` --type=merge -p {"spec":{"type":"ExternalName","externalName":"localhost"}}`)
	in.Kubectl(t, "patch validatingwebhookconfiguration template-operator --type=json -p "+
		`[{"op":"add","path":"/webhooks/0/clientConfig/service/port","value":`+free[0]+`}]`)

	pod := in.deployment.Spec.Template.Spec
	require.Equal(t, controlplane.OperatorUser, "system:serviceaccount:"+in.deployment.Namespace+":"+pod.ServiceAccountName)
	require.Equal(t, "manager", pod.Containers[0].Args[0])
	require.Empty(t, pod.Containers[0].Env, "the manager below would lack these")
	in.manager = in.RunManager(t, slices.Concat(pod.Containers[0].Args[1:],
		[]string{"--webhook-url=", "--webhook-host=127.0.0.1", "--webhook-port=" + free[0], "--metrics-bind-address=" + in.metrics},
		[]string{fmt.Sprint("--enable-v1alpha1=", v1alpha1)})...)
	in.awaitWebhook(t)
	return in
}

// removeOperator removes the CRDs and RBAC that the control plane starts with.
func (c *cluster) removeOperator(t *testing.T) {
	for _, object := range objectsIn(t, shippedRBAC(t)) {
		require.NoError(t, c.Client.Delete(t.Context(), object))
	}
	c.Kubectl(t, "delete -f config/crd/bases")
}

func shippedRBAC(t *testing.T) string {
	files, err := os.ReadDir(filepath.Join(root, "config/rbac"))
	require.NoError(t, err)
	var manifests []string
	for _, file := range files {
		if file.Name() != "kustomization.yaml" {
			manifests = append(manifests, read(t, "config/rbac/"+file.Name()))
		}
	}
	return strings.Join(manifests, "\n---\n")
}

// awaitWebhook waits for the leader to have published its CA, with no cert-manager to do it.
func (in *installation) awaitWebhook(t *testing.T) {
	framework.Eventually(t, in.DryRunExamples)
}

func (in *installation) csvExamples(t *testing.T) {
	in.tryExamples(t, "examples")
	in.Kubectl(t, "label namespace examples example.com/greeting=true")
	const message = "get configmap notice -n examples --ignore-not-found -o jsonpath={.data.message}"
	in.AwaitKubectl(t, "Hello from the platform team", message)
	in.Kubectl(t, "label namespace examples example.com/greeting-")
	in.AwaitKubectl(t, "", message)
}

func (in *installation) shipsEveryRole(t *testing.T) {
	names := in.KubectlWithInput(t, shippedRBAC(t), "get -o name -f -")
	for _, role := range []string{"viewer", "editor", "publisher", "extensions", "v1alpha1"} {
		assert.Contains(t, strings.Fields(names), "clusterrole.rbac.authorization.k8s.io/template-operator-"+role)
	}
	for role, verb := range map[string]string{"viewer": "list", "editor": "create", "publisher": "escalate"} {
		in.Kubectl(t, fmt.Sprintf("create clusterrolebinding a-%[1]s --user=a-%[1]s --clusterrole=template-operator-%[1]s", role))
		in.AwaitKubectl(t, "yes", fmt.Sprintf("auth can-i --as=a-%s -A %s templates.templates.v2.stakater.com", role, verb))
	}
	for role, verb := range map[string]string{"viewer": "create", "editor": "escalate"} {
		answer, _ := in.TryKubectl("", "auth", "can-i", "--as=a-"+role, "-A", verb, "templates.templates.v2.stakater.com") // "No" exits with 1.
		assert.Regexp(t, `(?m)^no\b`, answer, role)
	}
	assert.Contains(t, in.Kubectl(t, "create --dry-run=server -o name -f "+in.dist+"/crds-v1alpha1.yaml"),
		"/clustertemplateinstances.templates.stakater.com")
}

func (in *installation) runsRestrictedPods(t *testing.T) {
	template := in.deployment.Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: "replica"}, Spec: *template.Spec.DeepCopy()}
	assert.NoError(t, in.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	assert.ErrorContains(t, in.Client.Create(t.Context(), pod, client.DryRunAll), `violates PodSecurity "restricted`)

	assert.True(t, *template.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem)
	assert.False(t, *template.Spec.EnableServiceLinks, "a link to the webhook Service would be read as --webhook-port")
	assert.EqualValues(t, 2, *in.deployment.Spec.Replicas)
	budget := only[policyv1.PodDisruptionBudget](t, in.manifests, "PodDisruptionBudget")
	assert.Equal(t, in.deployment.Spec.Selector, budget.Spec.Selector)
	assert.Equal(t, 1, budget.Spec.MaxUnavailable.IntValue())
	for _, service := range []string{"template-operator-metrics", "template-operator-webhook"} {
		assert.YAMLEq(t, toYAML(t, template.Labels), in.Kubectl(t, "get service "+service+" -o jsonpath={.spec.selector} -n "+system))
	}
}

func (in *installation) fitsTheWorkers(t *testing.T) {
	const stacks, manager = 64 << 20, 768 << 20
	container := in.deployment.Spec.Template.Spec.Containers[0]
	help := run(t, root, in.Binary, "manager", "--help")
	byDefault := func(flag string) int64 {
		require.NotContains(t, strings.Join(container.Args, " "), flag, "a Subscription could not override this")
		match := regexp.MustCompile(`(?m)^ +` + flag + ` .*\(default (\w+)\)$`).FindStringSubmatch(help)
		require.NotNil(t, match, flag)
		quantity := resource.MustParse(match[1])
		return quantity.Value()
	}
	needed := byDefault("--render-workers")*(byDefault("--render-memory")+stacks) + 2*byDefault("--render-memory") + manager
	assert.GreaterOrEqual(t, container.Resources.Limits.Memory().Value(), needed)
}

func (in *installation) instrumentsTemplates(t *testing.T) {
	scraper := in.scraper(t)
	awaitSeries := func(want ...string) {
		framework.Eventually(t, func() error {
			page, err := framework.Fetch(scraper, "https://"+in.metrics+"/metrics")
			got := regexp.MustCompile(`resource_created_at_seconds\{.*"counted".*\}`).FindAllString(page, -1)
			if err == nil && !slices.Equal(got, want) {
				return fmt.Errorf("the series are %v, not %v", got, want)
			}
			return err
		})
	}

	in.MustApply(t, "default", "{apiVersion: templates.v2.stakater.com/v2alpha1, kind: Template, metadata: {name: counted}, spec: {gotemplate: ' '}}")
	awaitSeries(`resource_created_at_seconds{group="templates.v2.stakater.com",kind="Template",name="counted",namespace="default",version="v2alpha1"}`)
	in.Kubectl(t, "delete tpl counted -n default")
	awaitSeries()
}

// uninstall follows the order in docs/install.md.
func (in *installation) uninstall(t *testing.T) {
	in.tryExamples(t, "leaving")
	in.pointExampleSetAt(t, "leaving")
	in.Kubectl(t, "delete tis --all -A --timeout="+framework.Timeout.String())
	in.Kubectl(t, "delete templateinstances.templates.v2.stakater.com --all -A --timeout="+framework.Timeout.String())
	in.Kubectl(t, "delete templates.templates.v2.stakater.com --all -A --timeout="+framework.Timeout.String())
	assert.Empty(t, in.Kubectl(t, "get configmaps,secrets,deployments,rolebindings -A -o name -l templates.v2.stakater.com/instance"))

	require.NoError(t, in.manager.Stop())
	in.Kubectl(t, "delete --wait=false -f "+in.dist+"/install.yaml")
	in.AwaitKubectl(t, "", "get validatingwebhookconfigurations -o name")
	assert.Len(t, strings.Fields(in.Kubectl(t, "get crds -o name")), 3, "deleting install.yaml keeps the CRDs")
	in.Kubectl(t, "delete -f "+in.dist+"/crds.yaml --timeout="+framework.Timeout.String())
	assert.Empty(t, in.Kubectl(t, "get crds -o name"))
}
