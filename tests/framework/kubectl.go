package framework

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TryKubectl runs the real kubectl as an administrator, in the root of the checkout. It returns the
// standard output or, if kubectl fails, all of the output.
func (e *Environment) TryKubectl(stdin string, args ...string) (string, error) {
	cmd := e.kubectlCommand(args...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return string(stdout) + stderr.String(), err
	}
	return string(stdout), nil
}

func (e *Environment) kubectlCommand(args ...string) *exec.Cmd {
	cache := filepath.Join(filepath.Dir(e.Kubeconfig), "kubectl-cache")
	cmd := exec.Command(e.Program("kubectl"), append([]string{"--kubeconfig", e.Kubeconfig, "--cache-dir", cache}, args...)...)
	cmd.Dir = e.Root
	return cmd
}

// Kubectl runs a kubectl command that must succeed, and returns its output with the space around it
// removed. It splits its arguments at spaces.
func (e *Environment) Kubectl(t *testing.T, args string) string {
	t.Helper()
	return e.KubectlWithInput(t, "", args)
}

// KubectlWithInput is Kubectl with a standard input.
func (e *Environment) KubectlWithInput(t *testing.T, stdin, args string) string {
	t.Helper()
	output, err := e.TryKubectl(stdin, strings.Fields(args)...)
	require.NoError(t, err, "kubectl %s: %s", args, output)
	return strings.TrimSpace(output)
}

// AwaitKubectl repeats a kubectl command until it prints want.
func (e *Environment) AwaitKubectl(t *testing.T, want, args string) {
	t.Helper()
	Eventually(t, func() error {
		output, _ := e.TryKubectl("", strings.Fields(args)...) // An error message differs from want.
		if got := strings.TrimSpace(output); got != want {
			return fmt.Errorf("kubectl %s prints %q, not %q", args, got, want)
		}
		return nil
	})
}

// AwaitEstablished waits for the CRDs that these arguments of kubectl name. One kubectl wait is not enough, since it
// fails at once on a CRD that has no conditions yet.
func (e *Environment) AwaitEstablished(t *testing.T, crds string) {
	t.Helper()
	Eventually(t, func() error {
		if output, err := e.TryKubectl("", strings.Fields("wait --for=condition=Established "+crds)...); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}

// DryRunExamples creates the CSV's examples as a dry run, which the webhook must admit.
func (e *Environment) DryRunExamples() error {
	if output, err := e.TryKubectl("", "create", "--dry-run=server", "-n", "default", "-f", "config/manifests/examples.yaml"); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// Kubectl runs the real kubectl as an administrator in this namespace, and returns its output and its warnings.
func (ns *Namespace) Kubectl(args ...string) string {
	ns.T.Helper()
	output, err := Cluster.kubectlCommand(append(args, "--namespace", ns.Name)...).CombinedOutput()
	require.NoError(ns.T, err, "%s", output)
	return string(output)
}
