package framework

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// Program is a program that a test runs as a user would.
type Program struct {
	T    *testing.T
	Path string
	// Dir is the working directory, and Env is the whole environment.
	Dir string
	Env []string
}

// Output is the outcome of a command.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Operator returns the suite's binary of the operator, with an empty home directory and no kubeconfig.
func Operator(t *testing.T) Program {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	return Program{T: t, Path: Cluster.Binary, Env: []string{"HOME=" + t.TempDir(), "GOGC=" + os.Getenv("GOGC")}}
}

// Command returns a command that is not started yet, and is killed when the test ends.
func (p Program) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.T.Context(), p.Path, args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	return cmd
}

// Start starts a command, and returns the function that waits for it. Its output so far is in stdout.
func (p Program) Start(stdin string, args ...string) (stdout *Buffer, wait func() Output) {
	p.T.Helper()
	cmd, stdout, stderr := p.Command(args...), &Buffer{}, &Buffer{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), stdout, stderr
	require.NoError(p.T, cmd.Start())
	return stdout, func() Output {
		p.T.Helper()
		if err := cmd.Wait(); err != nil {
			require.ErrorAs(p.T, err, new(*exec.ExitError))
		}
		return Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
	}
}

// Run runs a command to its end.
func (p Program) Run(stdin string, args ...string) Output {
	p.T.Helper()
	_, wait := p.Start(stdin, args...)
	return wait()
}

// Buffer collects text, and can be read while it is written.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Buffer) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *Buffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
