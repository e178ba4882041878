//go:build dist

package packaging

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A clone has a .dev of its own, so a cluster that the developer has running is left alone.
func TestDistDemoAndDevFromAFreshClone(t *testing.T) {
	clone := filepath.Join(t.TempDir(), "clone")
	run(t, root, "git", "clone", "--quiet", ".", clone)
	demo := run(t, clone, "make", "demo")
	for _, step := range []string{
		"A new namespace gets them", "belongs to TemplateInstanceSet platform/guard-rails",
		"publishes a Template", "Two teams", "repairs it", "reaches both teams", "removes what they made", "A bad edit stops",
	} {
		assert.Contains(t, demo, step)
	}

	t.Cleanup(func() { run(t, clone, "bin/sandbox", "stop") })
	exports := regexp.MustCompile(`export KUBECONFIG=.*\n.*export PATH=.*\n`).FindString(run(t, clone, "make", "dev"))
	require.NotEmpty(t, exports)
	run(t, clone, "sh", "-ec", exports+"kubectl apply -f config/samples/demo\nkubectl wait ti --all -A --for=condition=Ready --timeout=2m")

	run(t, clone, "make", "dev-stop")
	assert.Error(t, exec.Command("sh", "-c", exports+"kubectl get namespaces").Run())
}
