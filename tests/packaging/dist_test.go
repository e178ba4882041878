//go:build dist

package packaging

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDistArchivesWorkOutsideTheCheckout(t *testing.T) {
	dist := t.TempDir()
	stale := filepath.Join(dist, "template-operator-1.2.2.tgz")
	require.NoError(t, os.WriteFile(stale, nil, 0o600))
	run(t, root, "make", "dist", "DIST="+dist, "VERSION=1.2.3", "IMAGE=localhost/operator:mine")
	content := func(name string) []byte {
		bytes, err := os.ReadFile(filepath.Join(dist, name))
		require.NoError(t, err)
		return bytes
	}
	assert.Contains(t, string(content("install.yaml")), "image: localhost/operator:mine\n")
	const chart = "template-operator-1.2.3.tgz"
	assert.Contains(t, run(t, root, "bin/helm", "template", filepath.Join(dist, chart)), "image: localhost/operator:mine\n")
	assert.NoFileExists(t, stale)

	files, unpacked := []string{"crds.yaml", "crds-v1alpha1.yaml", "install.yaml", chart}, map[string]string{}
	for _, platform := range []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"} {
		archive := "template-operator_1.2.3_" + strings.ReplaceAll(platform, "/", "_") + ".tar.gz"
		files, unpacked[platform] = append(files, archive), t.TempDir()
		run(t, unpacked[platform], "tar", "-xzf", filepath.Join(dist, archive))
		for _, name := range []string{"template-operator", "kubectl-template", "kubectl_complete-template"} {
			assertBuiltFor(t, platform, filepath.Join(unpacked[platform], name))
		}
	}
	var checksums []string
	for _, name := range files {
		checksums = append(checksums, fmt.Sprintf("%x  %s", sha256.Sum256(content(name)), name))
	}
	assert.ElementsMatch(t, checksums, strings.Split(strings.TrimSpace(string(content("checksums.txt"))), "\n"))

	platform := runtime.GOOS + "/" + runtime.GOARCH
	require.Contains(t, unpacked, platform)
	binary := filepath.Join(unpacked[platform], "template-operator")
	version := run(t, unpacked[platform], binary, "version")
	assert.Contains(t, version, "v1.2.3 ")
	assert.Contains(t, version, platform)

	c := operate(t, binary)
	t.Setenv("PATH", unpacked[platform])
	assert.Contains(t, run(t, t.TempDir(), c.Program("kubectl"), "template", "version"), "v1.2.3 ")
}

// assertBuiltFor reads a program that this machine may not be able to run.
func assertBuiltFor(t *testing.T, platform, program string) {
	t.Helper()
	system, arch, _ := strings.Cut(platform, "/")
	info, err := buildinfo.ReadFile(program)
	require.NoError(t, err)
	// The image has no C library.
	assert.Subset(t, info.Settings, []debug.BuildSetting{{Key: "GOOS", Value: system}, {Key: "GOARCH", Value: arch}, {Key: "CGO_ENABLED", Value: "0"}})
	stat, err := os.Stat(program)
	require.NoError(t, err)
	assert.NotZero(t, stat.Mode()&0o100, "%s is not executable", program)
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
	c.RunManager(t)
	c.tryExamples(t, "examples")
	return c
}
