// Package packaging tests what a release holds: the manifests, the bundle, the samples and the archives.
// The tests that need user namespaces or a cold build have the build tags olm and dist.
package packaging

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	root = "../.."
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

// objectSet holds objects by KIND/NAME.
type objectSet map[string]*unstructured.Unstructured

func objectSetOf(t *testing.T, manifests string) objectSet {
	t.Helper()
	set := objectSet{}
	for _, object := range objectsIn(t, manifests) {
		key := object.GetKind() + "/" + object.GetName()
		require.NotContains(t, set, key)
		set[key] = object
	}
	return set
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

// cluster is an environment that has no manager yet, and that is used as people use one: through kubectl.
type cluster struct{ *framework.Environment }

// startCluster builds the operator, unless it is given a binary.
func startCluster(t *testing.T, binary string) *cluster {
	t.Helper()
	return &cluster{framework.NewEnvironment(t, framework.Config{Binary: binary, NoManager: true})}
}

// ready waits for an instance to have applied its spec. Its message explains a failure.
func (c *cluster) ready(t *testing.T, namespace, name string) {
	t.Helper()
	c.AwaitKubectl(t, "every object is applied", "get ti "+name+" -n "+namespace+` -o jsonpath={.status.conditions[?(@.type=="Ready")].message}`)
}

// tryExamples applies the CSV's alm-examples in a new namespace.
func (c *cluster) tryExamples(t *testing.T, namespace string) {
	t.Helper()
	c.Kubectl(t, "create namespace "+namespace)
	c.KubectlWithInput(t, `{"apiVersion": "v1", "kind": "List", "items": `+bundledCSV(t).Annotations["alm-examples"]+"}", "create -f - -n "+namespace)
	c.ready(t, namespace, "welcome")
	assert.Equal(t, "Welcome aboard", c.Kubectl(t, "get configmap welcome -o jsonpath={.data.message} -n "+namespace))
	c.AwaitKubectl(t, "True", "get tis notice -n "+namespace+` -o jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
}

// pointExampleSetAt has the example set of a namespace select that namespace. The example's own label would draw
// the sets of every other call of tryExamples too.
func (c *cluster) pointExampleSetAt(t *testing.T, namespace string) {
	t.Helper()
	c.Kubectl(t, "patch tis notice --type=json -n "+namespace+
		` -p [{"op":"replace","path":"/spec/namespaceSelector/matchLabels","value":{"kubernetes.io/metadata.name":"`+namespace+`"}}]`)
	c.ready(t, namespace, "notice")
}
