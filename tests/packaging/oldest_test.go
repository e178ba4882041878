//go:build oldest

package packaging

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"

	"github.com/templateoperator/template-operator/tests/framework"
)

// `make test-oldest` runs this on the same Kubernetes as TestInstall, which covers install.yaml and the manager.
func TestOldestKubernetes(t *testing.T) {
	c := startCluster(t, "")
	server, err := discovery.NewDiscoveryClientForConfigOrDie(c.Admin).ServerVersion()
	require.NoError(t, err)
	oldest := version.MustParseMajorMinor(bundledCSV(t).Spec.MinKubeVersion).String()
	require.Equal(t, oldest, version.MustParseMajorMinor(server.GitVersion).String(), "the server is not of the bundle's minKubeVersion")
	assert.Contains(t, read(t, "config/chart/Chart.yaml"), fmt.Sprintf(`kubeVersion: ">=%s.0-0"`, oldest))
	assert.Contains(t, read(t, "docs/install.md"), fmt.Sprintf("needs Kubernetes %s or later", oldest))

	t.Run("kubectl get has its columns, but no field selectors", c.getsWithoutSelectors)
	c.removeOperator(t)
	t.Run("a client-side apply of the CRDs", func(t *testing.T) {
		c.Kubectl(t, "apply --validate=strict -k config/crd")
		c.awaitAndRemoveCRDs(t)
	})
	bundle := " -n " + system + " -f " + strings.Join(bundledObjectFiles(t), ",")
	t.Run("the bundle's objects", func(t *testing.T) {
		c.Kubectl(t, "create --validate=strict"+bundle)
		c.awaitAndRemoveCRDs(t)
	})
	t.Run("the chart", func(t *testing.T) {
		// Helm does not take over what the bundle has left.
		c.Kubectl(t, "delete --ignore-not-found"+bundle)
		helm := framework.Program{T: t, Path: "bin/helm", Dir: root, Env: []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + t.TempDir()}}
		for _, command := range []string{"install", "upgrade"} {
			output := helm.Run("", command, "template-operator", "config/chart", "--namespace", system)
			require.Zero(t, output.Code, output.Stderr)
		}
		c.awaitAndRemoveCRDs(t)
	})
}

func (c *cluster) getsWithoutSelectors(t *testing.T) {
	c.MustApply(t, "default", framework.Manifest("TemplateInstance", "name: app", "spec: {templateRef: {name: web}}"))
	c.Kubectl(t, "patch ti app -n default --subresource=status --type=merge -p "+`{"status":{"revision":{"name":"a","version":"v1"},"conditions":[`+
		`{"type":"Synced","status":"False","reason":"PruneBlocked","message":"","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`)
	assert.Regexp(t, `SYNCED +VERSION +AGE\napp +web +PruneBlocked +v1 `, c.Kubectl(t, "get ti -n default"))

	output, err := c.TryKubectl("", "get", "ti", "-A", "--field-selector=spec.templateRef.name=web")
	require.Error(t, err)
	assert.Contains(t, output, "field label not supported")
}

func (c *cluster) awaitAndRemoveCRDs(t *testing.T) {
	c.AwaitEstablished(t, "-f config/crd/bases")
	c.Kubectl(t, "delete -f config/crd/bases")
}

// bundledObjectFiles lists what OLM creates as it is.
func bundledObjectFiles(t *testing.T) []string {
	files, err := fs.Glob(os.DirFS(root), "bundle/manifests/*.yaml")
	require.NoError(t, err)
	return slices.DeleteFunc(files, func(file string) bool { return file == csvFile })
}
