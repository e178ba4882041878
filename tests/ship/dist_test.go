//go:build dist

package ship

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDistArchiveWorksOutsideTheCheckout(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	platform := runtime.GOOS + "/" + runtime.GOARCH
	run(t, root, "make", "dist", "DIST="+dist, "PLATFORMS="+platform, "VERSION=1.2.3", "IMAGE=localhost/operator:mine")
	content := func(name string) []byte {
		bytes, err := os.ReadFile(filepath.Join(dist, name))
		require.NoError(t, err)
		return bytes
	}

	archive := fmt.Sprintf("template-operator_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	var checksums []string
	for _, name := range []string{archive, "crds.yaml", "crds-v1alpha1.yaml", "install.yaml"} {
		checksums = append(checksums, fmt.Sprintf("%x  %s", sha256.Sum256(content(name)), name))
	}
	assert.ElementsMatch(t, checksums, strings.Split(strings.TrimSpace(string(content("checksums.txt"))), "\n"))
	assert.Contains(t, string(content("install.yaml")), "image: localhost/operator:mine\n")

	run(t, unpacked, "tar", "-xzf", filepath.Join(dist, archive))
	binary := filepath.Join(unpacked, "template-operator")
	info, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	assert.Contains(t, info.String(), "CGO_ENABLED=0", "the image has no C library")
	version := run(t, unpacked, binary, "version")
	assert.Contains(t, version, "v1.2.3 ")
	assert.Contains(t, version, platform)

	c := operate(t, binary)
	t.Setenv("PATH", unpacked)
	assert.Contains(t, run(t, t.TempDir(), c.Program("kubectl"), "template", "version"), "v1.2.3 ")
}

func TestDistGoInstallFromAFreshClone(t *testing.T) {
	clone, installed := filepath.Join(t.TempDir(), "clone"), t.TempDir()
	run(t, root, "git", "clone", "--quiet", ".", clone)
	commit := run(t, clone, "git", "rev-parse", "HEAD")
	t.Setenv("GOBIN", installed)
	run(t, clone, "go", "install", "-buildvcs=true", ".")
	require.NoError(t, os.RemoveAll(clone))

	binary := filepath.Join(installed, "template-operator")
	assert.Contains(t, run(t, installed, binary, "version"), "(commit "+commit[:12]+")")
	operate(t, binary)
}

// operate has a binary, run from its own folder, bring an instance to Ready.
func operate(t *testing.T, binary string) *cluster {
	script := filepath.Join(t.TempDir(), "elsewhere")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\ncd %q && exec %q \"$@\"\n", filepath.Dir(binary), binary), 0o700))
	c := startCluster(t, script)
	c.startManager(t)
	c.tryExamples(t, "examples")
	return c
}
