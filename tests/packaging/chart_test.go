package packaging

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	chartImage    = "localhost:5000/operator@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	deploymentKey = "Deployment/template-operator"
)

// assertObjects compares object by object, which keeps a failure short enough to read.
func assertObjects(t *testing.T, want objectSet, manifests string) {
	t.Helper()
	got := objectSetOf(t, manifests)
	require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
	for key := range want {
		assert.Equal(t, want[key].Object, got[key].Object, key)
	}
}

// packagedChart is the chart, and the manifests of the same release to compare it with.
type packagedChart struct{ dist, archive string }

func TestChart(t *testing.T) {
	// These keep a cached result from outliving a change to what the scripts read.
	read(t, "hack/chart.sh")
	require.NoError(t, controlplane.TouchSources())

	dist := t.TempDir()
	c := packagedChart{dist: dist, archive: filepath.Join(dist, "template-operator-1.2.3.tgz")}
	require.NoError(t, os.WriteFile(filepath.Join(dist, "template-operator-1.2.2.tgz"), nil, 0o600))
	run(t, root, "make", "manifests", "DIST="+dist, "IMAGE="+chartImage)
	run(t, root, "env", "VERSION=1.2.3", "IMAGE="+chartImage, "hack/chart.sh", dist)

	t.Run("the package", c.isARelease)
	t.Run("the defaults are install.yaml", func(t *testing.T) { assertObjects(t, c.defaults(t), c.render(t, system, "")) })
	t.Run("a checkout renders the same", c.rendersFromACheckout)
	t.Run("values of the pod", c.setsThePod)
	t.Run("empty values", c.removesWhatIsEmptied)
	t.Run("flags", c.passesFlags)
	t.Run("ports", c.followsPorts)
	t.Run("extra rules", c.addsRules)
	t.Run("v1alpha1", c.addsV1alpha1)
	t.Run("overlays", c.addsOverlays)
	t.Run("another namespace", c.followsTheNamespace)
	t.Run("bad values", c.refusesBadValues)
}

func helmTemplate(t *testing.T, chart, namespace, values string, args ...string) framework.Output {
	helm := framework.Program{T: t, Path: "bin/helm", Dir: root}
	return helm.Run(values, append([]string{"template", "any-name", chart, "--namespace", namespace, "--values", "-"}, args...)...)
}

func (c packagedChart) render(t *testing.T, namespace, values string, args ...string) string {
	t.Helper()
	output := helmTemplate(t, c.archive, namespace, values, args...)
	require.Zero(t, output.Code, output.Stderr)
	return output.Stdout
}

// released returns the objects in a file of the release, as the chart is to have them.
func (c packagedChart) released(t *testing.T, file string) objectSet {
	manifests, err := os.ReadFile(filepath.Join(c.dist, file))
	require.NoError(t, err)
	objects := objectSetOf(t, string(manifests))
	delete(objects, "Namespace/"+system)
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			annotations := object.GetAnnotations()
			annotations["helm.sh/resource-policy"] = "keep"
			annotations["argocd.argoproj.io/sync-options"] = "Prune=false,Delete=false"
			object.SetAnnotations(annotations)
		}
	}
	return objects
}

func (c packagedChart) defaults(t *testing.T) objectSet {
	objects := c.released(t, "install.yaml")
	maps.Copy(objects, c.released(t, "crds.yaml"))
	return objects
}

// podOf returns the Deployment's pod spec and its container, which a test may edit in place.
func podOf(t *testing.T, objects objectSet) (pod, container map[string]any) {
	spec, found, err := unstructured.NestedFieldNoCopy(objects[deploymentKey].Object, "spec", "template", "spec")
	require.NoError(t, err)
	require.True(t, found)
	pod = spec.(map[string]any)
	return pod, pod["containers"].([]any)[0].(map[string]any)
}

// allOverlays returns the values that turn every overlay on or off, and the overlays' names.
func allOverlays(t *testing.T, enabled bool) (values string, names []string) {
	folders, err := os.ReadDir(filepath.Join(root, "config/overlays"))
	require.NoError(t, err)
	overlays := map[string]bool{}
	for _, folder := range folders {
		overlays[folder.Name()] = enabled
	}
	return toYAML(t, map[string]any{"overlays": overlays}), slices.Sorted(maps.Keys(overlays))
}

func (c packagedChart) isARelease(t *testing.T) {
	archives, err := filepath.Glob(filepath.Join(c.dist, "*.tgz"))
	require.NoError(t, err)
	assert.Equal(t, []string{c.archive}, archives, "an earlier version is removed")
	assert.Subset(t, strings.Split(run(t, root, "bin/helm", "show", "chart", c.archive), "\n"), []string{"version: 1.2.3", "appVersion: 1.2.3"})
	run(t, root, "bin/helm", "lint", "--strict", c.archive)

	// Helm compresses the chart's files and the manifests into one Secret of at most 1 MiB. Each is about the size of
	// the archive, and base64 adds to them twice.
	stat, err := os.Stat(c.archive)
	require.NoError(t, err)
	assert.Less(t, stat.Size(), int64(200<<10))

	var values map[string]any
	decode(t, "config/chart/values.yaml", &values)
	for name := range values {
		assert.Contains(t, read(t, "docs/install-helm.md"), "`"+name+"`")
	}
}

func (c packagedChart) rendersFromACheckout(t *testing.T) {
	output := helmTemplate(t, "config/chart", system, "image: "+chartImage)
	require.Zero(t, output.Code, output.Stderr)
	assertObjects(t, c.defaults(t), output.Stdout)
}

func (c packagedChart) setsThePod(t *testing.T) {
	const ofPod = `
imagePullSecrets: [{name: login}]
nodeSelector: {kubernetes.io/os: linux, pool: system}
tolerations: [{key: dedicated, operator: Exists}]
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]
priorityClassName: urgent
volumes: [{name: roots, configMap: {name: roots}}]
`
	const ofContainer = `
image: example.com/other:2
imagePullPolicy: Always
resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 8Gi}}
env: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]
volumeMounts: [{name: roots, mountPath: /roots}]
`
	want := c.defaults(t)
	pod, container := podOf(t, want)
	require.NoError(t, yaml.Unmarshal([]byte(ofPod), &pod))
	require.NoError(t, yaml.Unmarshal([]byte(ofContainer), &container))
	deployment := want[deploymentKey].Object
	require.NoError(t, unstructured.SetNestedField(deployment, int64(0), "spec", "replicas"))
	require.NoError(t, unstructured.SetNestedField(deployment, "{{ text }}", "spec", "template", "metadata", "annotations", "note"))

	got := c.render(t, system, ofPod+ofContainer+"replicas: 0\npodAnnotations: {note: '{{ text }}'}\nglobal: {of: a parent chart}")
	assert.YAMLEq(t, toYAML(t, deployment), toYAML(t, objectSetOf(t, got)[deploymentKey]))
}

func (c packagedChart) removesWhatIsEmptied(t *testing.T) {
	want := c.defaults(t)
	pod, container := podOf(t, want)
	delete(pod, "nodeSelector")
	delete(pod, "topologySpreadConstraints")
	delete(container, "resources")
	assertObjects(t, want, c.render(t, system, "{nodeSelector: null, topologySpreadConstraints: [], resources: null, flags: null, overlays: null}"))
}

func (c packagedChart) passesFlags(t *testing.T) {
	manifests := c.render(t, system, `
flags:
  max-objects: 1000000
  max-index-size: 10000000000
  max-chart-size: "1e6"
  external-hosts: []
  strict-exempt: [admins, 'CN=a,O="b"', 2000000]
  trusted-namespaces: one,two
  hook-timeout: null
`, "--set", "flags.workers=20,flags.enable-webhooks=false,flags.metrics-bind-address=0")
	container := only[appsv1.Deployment](t, manifests, "Deployment").Spec.Template.Spec.Containers[0]
	assert.Equal(t, []string{
		"manager", "--leader-elect", "--metrics-bind-address=:8443",
		"--enable-webhooks=false", "--external-hosts=", "--max-chart-size=1e6", "--max-index-size=10000000000",
		"--max-objects=1000000", "--metrics-bind-address=0", `--strict-exempt=admins,"CN=a,O=""b""",2000000`,
		"--trusted-namespaces=one,two", "--workers=20",
	}, container.Args)
	for _, port := range container.Ports {
		assert.Positive(t, port.ContainerPort, port.Name)
	}
}

func (c packagedChart) followsPorts(t *testing.T) {
	manifests := c.render(t, system, `flags: {webhook-port: 10250, metrics-bind-address: ":9000", health-probe-bind-address: "[::]:9001"}`)
	assert.Equal(t, []corev1.ContainerPort{
		{Name: "webhooks", ContainerPort: 10250}, {Name: "metrics", ContainerPort: 9000}, {Name: "probes", ContainerPort: 9001},
	}, only[appsv1.Deployment](t, manifests, "Deployment").Spec.Template.Spec.Containers[0].Ports)
	service := only[corev1.Service](t, toYAML(t, objectSetOf(t, manifests)["Service/template-operator-webhook"]), "Service")
	assert.Equal(t, "10250", service.Spec.Ports[0].TargetPort.String())
}

func (c packagedChart) addsRules(t *testing.T) {
	const rules = `[{apiGroups: [cert-manager.io], resources: [certificates], verbs: ["*"]}]`
	want := c.defaults(t)
	maps.Copy(want, objectSetOf(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: template-operator-extra-rules, labels: {templates.v2.stakater.com/aggregate-to-operator: "true"}}
rules: `+rules))
	assertObjects(t, want, c.render(t, system, "extraRules: "+rules))
}

func (c packagedChart) addsV1alpha1(t *testing.T) {
	want := c.defaults(t)
	maps.Copy(want, c.released(t, "crds-v1alpha1.yaml"))
	_, container := podOf(t, want)
	container["args"] = append(container["args"].([]any), "--enable-v1alpha1")
	assertObjects(t, want, c.render(t, system, "v1alpha1: true"))
}

func (c packagedChart) addsOverlays(t *testing.T) {
	allOff, names := allOverlays(t, false)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			want := c.defaults(t)
			maps.Copy(want, objectSetOf(t, run(t, root, "bin/kustomize", "build", "config/overlays/"+name)))
			assertObjects(t, want, c.render(t, system, allOff, "--set", "overlays."+name+"=true"))
		})
	}
}

func (c packagedChart) followsTheNamespace(t *testing.T) {
	allOn, _ := allOverlays(t, true)
	values := allOn + "v1alpha1: true"
	// YAML would read this name as a number, unless it is quoted.
	moved := c.render(t, "2024", values)
	assert.NotContains(t, moved, system)
	assertObjects(t, objectSetOf(t, strings.ReplaceAll(c.render(t, system, values), system, `"2024"`)), moved)
}

func (c packagedChart) refusesBadValues(t *testing.T) {
	for values, named := range map[string][]string{
		// The schema reports every fault at once.
		"{replicaCount: 3, replicas: two, image: {tag: x}, v1alpha1: 'false', overlays: {routes: 'no'}, resources: {limit: {}}}": {
			"replicaCount", "/replicas", "/image", "/v1alpha1", "/overlays/routes", "'limit'",
		},
		"{flags: {--workers: 2, workers: {a: b}}, extraRules: [{verb: [get]}]}": {"--workers", "/flags/workers", "'verb'"},

		"overlays: {onbording: false}":                                     {"overlays.onbording", "onboarding"},
		"flags: {leader-elect: false}":                                     {"flags.leader-elect"},
		"flags: {enable-v1alpha1: true}":                                   {"flags.enable-v1alpha1", "the value v1alpha1"},
		"flags: {namespace: other}":                                        {"flags.namespace"},
		"flags: {health-probe-bind-address: 0}":                            {"flags.health-probe-bind-address"},
		"flags: {metrics-bind-address: 8080}":                              {"flags.metrics-bind-address"},
		"flags: {webhook-port: 8443}":                                      {"flags.webhook-port and flags.metrics-bind-address both have the port 8443"},
		"flags: {webhook-port: 0}":                                         {"flags.webhook-port"},
		"flags: {webhook-host: 127.0.0.1}":                                 {"flags.webhook-host"},
		"flags: {webhook-service: other}":                                  {"flags.webhook-service"},
		"flags: {webhook-url: 'https://localhost:1'}":                      {"flags.webhook-url"},
		"{overlays: {monitoring: true}, flags: {metrics-secure: false}}":   {"flags.metrics-secure", "overlays.monitoring"},
		"{overlays: {monitoring: true}, flags: {metrics-bind-address: 0}}": {"flags.metrics-bind-address", "overlays.monitoring"},
		"env: [{name: TEMPLATE_OPERATOR_WEBHOOK_PORT, value: '10250'}]":    {"TEMPLATE_OPERATOR_WEBHOOK_PORT", "flags.webhook-port"},
	} {
		output := helmTemplate(t, c.archive, system, values)
		require.NotZero(t, output.Code, values)
		for _, name := range named {
			assert.Contains(t, output.Stderr, name, values)
		}
	}
}
