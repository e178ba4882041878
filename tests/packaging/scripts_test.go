package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

// makeWith returns make with only a few programs on PATH, so that a target which goes on by mistake builds and pushes nothing.
func makeWith(t *testing.T, programs ...string) framework.Program {
	bin := t.TempDir()
	for _, name := range programs {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	return framework.Program{T: t, Path: "make", Dir: root, Env: []string{"PATH=" + bin, "HOME=" + bin, "KUBECONFIG=" + filepath.Join(bin, "production")}}
}

func TestNodeSaysWhatIsMissing(t *testing.T) {
	read(t, "hack/node/run.sh") // This keeps a cached result from outliving a change to it.
	output := makeWith(t, "dirname", "grep", "id", "uname").Run("", "test-cluster")
	assert.NotZero(t, output.Code)
	for _, want := range []string{"A node cannot start here", "\n  unshare", "\n  micromamba", "KUBECONFIG=FILE IMAGE=IMAGE"} {
		assert.Contains(t, output.Stderr, want)
	}
}

func TestChartIsPackagedUnderAnyVersion(t *testing.T) {
	read(t, "hack/chart.sh")
	for version, want := range map[string]string{"1.2.3-rc.1": "1.2.3-rc.1", "nightly": "0.0.0+nightly", "0a1b2c3_dirty": "0.0.0+0a1b2c3-dirty"} {
		dist := t.TempDir()
		run(t, root, "make", "chart", "DIST="+dist, "VERSION="+version)
		assert.Contains(t, run(t, root, "bin/helm", "show", "chart", dist+"/template-operator-"+want+".tgz"), "appVersion: "+version+"\n")
	}
}

func TestPublishRefusesBadSettingsBeforeItBuilds(t *testing.T) {
	read(t, "hack/publish.sh")
	for _, c := range []struct{ registry, version, want string }{
		{"", "1.2.3", `REGISTRY is ""`},
		{"team", "1.2.3", `REGISTRY is "team"`},
		{"https://localhost:5000", "1.2.3", "expected a host and perhaps a path"},
		{"localhost:5000/", "1.2.3", "expected a host and perhaps a path"},
		{"localhost:5000/Team", "1.2.3", "expected a host and perhaps a path"},
		{"localhost:5000", "v1.2.3", `VERSION is "v1.2.3"`},
		{"localhost/a/b", "1.2", `VERSION is "1.2"`},
		{"localhost", "1.2.3+build", `VERSION is "1.2.3+build"`},
	} {
		output := makeWith(t, "dirname", "grep").Run("", "publish", "REGISTRY="+c.registry, "VERSION="+c.version)
		assert.NotZero(t, output.Code, c)
		assert.Contains(t, output.Stderr, c.want)
	}
}
