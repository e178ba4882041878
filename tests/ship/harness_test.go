// Package ship tests what a release holds: the manifests, the bundle, the samples and the archives.
// The tests that need user namespaces or a cold build have the build tags olm and dist.
package ship

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	root = "../.."
	// patience is how long a wait lasts before it fails the test. A passing test never uses it up.
	patience = 2 * time.Minute
	// system is the operator's namespace.
	system = controlplane.OperatorNamespace
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return string(content)
}

func decode(t *testing.T, path string, into any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(read(t, path)), into))
}

// run returns what a command that must succeed prints. It runs in dir.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, output)
	return string(output)
}

func objectsIn(t *testing.T, manifests string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for documents := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object *unstructured.Unstructured
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object != nil && len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}

// only returns the one object of a kind.
func only[T any](t *testing.T, manifests, kind string) *T {
	t.Helper()
	found := slices.DeleteFunc(objectsIn(t, manifests), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
	require.Len(t, found, 1, kind)
	typed := new(T)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(found[0].Object, typed))
	return typed
}

func toYAML(t *testing.T, value any) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

const csvFile = "bundle/manifests/template-operator.clusterserviceversion.yaml"

func bundledCSV(t *testing.T) *operatorsv1alpha1.ClusterServiceVersion {
	t.Helper()
	csv := &operatorsv1alpha1.ClusterServiceVersion{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(read(t, csvFile)), csv))
	return csv
}

// cluster is a control plane that is used as people use one: through kubectl.
type cluster struct {
	*controlplane.ControlPlane
	kubeconfig string
	// binary is the operator.
	binary string
}

// startCluster builds the operator meanwhile, unless it is given one.
func startCluster(t *testing.T, binary string) *cluster {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	c, dir := &cluster{binary: binary}, t.TempDir()
	var build errgroup.Group
	if binary == "" {
		c.binary = filepath.Join(dir, "template-operator")
		build.Go(func() error { return controlplane.Build(c.binary) })
	}
	var err error
	c.ControlPlane, err = controlplane.Start(t.Context(), filepath.Join(dir, "cluster"))
	if err == nil {
		t.Cleanup(c.Stop)
	}
	require.NoError(t, errors.Join(err, build.Wait()))
	c.kubeconfig, err = c.WriteKubeconfig("admin", c.Admin)
	require.NoError(t, err)
	return c
}

func (c *cluster) startManager(t *testing.T, flags ...string) *controlplane.Process {
	t.Helper()
	manager, err := c.StartManager(t.Context(), c.binary, flags...)
	require.NoError(t, err)
	t.Cleanup(func() {
		manager.Kill()
		if t.Failed() {
			t.Log(manager.LogTail("", 20))
		}
	})
	return manager
}

// try runs kubectl in the checkout, and returns its output or, if it fails, its complaint.
func (c *cluster) try(input string, args ...string) (string, error) {
	cache := filepath.Join(filepath.Dir(c.kubeconfig), "kubectl-cache")
	command := exec.Command(c.Program("kubectl"), append([]string{"--kubeconfig", c.kubeconfig, "--cache-dir", cache}, args...)...)
	var complaint bytes.Buffer
	command.Dir, command.Stdin, command.Stderr = root, strings.NewReader(input), &complaint
	output, err := command.Output()
	if err != nil {
		return strings.TrimSpace(string(output) + complaint.String()), err
	}
	return strings.TrimSpace(string(output)), nil
}

// kubectl splits its arguments at spaces.
func (c *cluster) kubectl(t *testing.T, args string) string {
	t.Helper()
	return c.pipe(t, "", args)
}

func (c *cluster) pipe(t *testing.T, input, args string) string {
	t.Helper()
	output, err := c.try(input, strings.Fields(args)...)
	require.NoError(t, err, "kubectl %s: %s", args, output)
	return output
}

func (c *cluster) apply(t *testing.T, namespace, manifests string) {
	t.Helper()
	require.NoError(t, controlplane.Apply(t.Context(), c.Client, namespace, manifests))
}

// await repeats a kubectl command until it prints want.
func (c *cluster) await(t *testing.T, want, args string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		output, _ := c.try("", strings.Fields(args)...) // A complaint differs from want.
		assert.Equal(t, want, output, "kubectl %s", args)
	}, patience, 100*time.Millisecond)
}

// ready waits for an instance to have applied its spec. Its message explains a failure.
func (c *cluster) ready(t *testing.T, namespace, name string) {
	t.Helper()
	c.await(t, "every object is applied", "get ti "+name+" -n "+namespace+` -o jsonpath={.status.conditions[?(@.type=="Ready")].message}`)
}

// tryExamples applies the CSV's alm-examples in a new namespace.
func (c *cluster) tryExamples(t *testing.T, namespace string) {
	t.Helper()
	c.kubectl(t, "create namespace "+namespace)
	c.pipe(t, `{"apiVersion": "v1", "kind": "List", "items": `+bundledCSV(t).Annotations["alm-examples"]+"}", "create -f - -n "+namespace)
	c.ready(t, namespace, "welcome")
	assert.Equal(t, "Welcome aboard", c.kubectl(t, "get configmap welcome -o jsonpath={.data.message} -n "+namespace))
}
