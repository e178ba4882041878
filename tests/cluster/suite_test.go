//go:build cluster

// Package cluster tests the operator in pods, on a cluster that has a node. Each test installs it as the docs say, and
// removes it again. `make test-cluster` and `make test-cluster-olm` run them.
package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const system = controlplane.OperatorNamespace

func TestMain(m *testing.M) {
	kubeconfig := os.Getenv("TEST_KUBECONFIG")
	if kubeconfig == "" {
		fmt.Fprintln(os.Stderr, "These tests need a throwaway cluster: give make its kubeconfig as an argument, KUBECONFIG=FILE")
		os.Exit(1)
	}
	framework.MainOnCluster(m, kubeconfig)
}

// busybox is the image of the tests' workloads. The Makefile names it.
var busybox = os.Getenv("BUSYBOX_IMAGE")

// testRegistry returns a path of the user's registry at which the tests overwrite no release.
func testRegistry(t *testing.T) string {
	t.Helper()
	require.NotEmpty(t, os.Getenv("TEST_REGISTRY"), "give make the argument REGISTRY=HOST/PATH")
	return os.Getenv("TEST_REGISTRY") + "/test"
}

func kubectl(t *testing.T, args string) string {
	t.Helper()
	return framework.Cluster.Kubectl(t, args)
}

// terminal is a user's shell in a checkout that has a dist/ of its own, with kubectl, its plugin and the tools on PATH.
type terminal struct{ framework.Program }

// openTerminal opens a test. It fails on a cluster that has the operator, whose instances the test would delete.
func openTerminal(t *testing.T) terminal {
	t.Helper()
	require.NotContains(t, kubectl(t, "get crds -o name"), ".stakater.com", "use a throwaway cluster that does not have the operator")
	cluster, checkout := framework.Cluster, t.TempDir()
	entries, err := os.ReadDir(cluster.Root)
	require.NoError(t, err)
	for _, entry := range entries {
		if entry.Name() != "dist" {
			require.NoError(t, os.Symlink(filepath.Join(cluster.Root, entry.Name()), filepath.Join(checkout, entry.Name())))
		}
	}
	path := []string{filepath.Dir(cluster.Binary), filepath.Dir(cluster.Program("kubectl")), filepath.Join(cluster.Root, "bin"), os.Getenv("PATH")}
	env := append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "PATH="+strings.Join(path, ":"), "MAKEFLAGS=")
	return terminal{framework.Program{T: t, Path: "sh", Dir: checkout, Env: env}}
}

// try runs commands as if they were pasted, so that one which fails does not stop the next.
func (term terminal) try(commands, answer string) framework.Output {
	term.T.Helper()
	return term.Run(answer, "-c", commands)
}

// run runs commands that must all succeed, and returns their output.
func (term terminal) run(commands string) string {
	term.T.Helper()
	output := term.Run("y\n", "-ec", commands)
	require.Zero(term.T, output.Code, "%s\n%s%s", commands, output.Stdout, output.Stderr)
	return output.Stdout
}

func (term terminal) read(path string) string {
	term.T.Helper()
	content, err := os.ReadFile(filepath.Join(term.Dir, path))
	require.NoError(term.T, err)
	return string(content)
}

var (
	sectionStart = regexp.MustCompile(`(?m)^##+ `)
	shellBlock   = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
)

// documented returns the blocks of commands under a heading of a page in docs/.
func (term terminal) documented(page, heading string) (blocks []string) {
	term.T.Helper()
	sections := sectionStart.Split(term.read("docs/"+page), -1)
	at := slices.IndexFunc(sections, func(section string) bool { return strings.HasPrefix(section, heading+"\n") })
	require.NotEqual(term.T, -1, at, "%s has no heading %q", page, heading)
	for _, match := range shellBlock.FindAllStringSubmatch(sections[at], -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(term.T, blocks, "%s has no commands under %q", page, heading)
	return blocks
}

// publish runs in the real checkout, since a builder follows no links.
func (term terminal) publish(registry, version string) {
	term.T.Helper()
	term.run(fmt.Sprintf("make -C %q publish REGISTRY=%s VERSION=%s DIST=%q", framework.Cluster.Root, registry, version, filepath.Join(term.Dir, "dist")))
}
