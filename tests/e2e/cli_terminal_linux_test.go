package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

// onTerminal returns what a command writes to a pseudo-terminal.
func onTerminal(ns *framework.Namespace, stdin, args string, env ...string) string {
	ns.T.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(ns.T, err)
	defer master.Close()
	var number uint32
	for _, request := range []uintptr{syscall.TIOCSPTLCK, syscall.TIOCGPTN} {
		_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, master.Fd(), request, uintptr(unsafe.Pointer(&number)))
		require.Zero(ns.T, errno)
	}
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(ns.T, err)
	cmd := ns.Command(args)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(cmd.Env, env...), strings.NewReader(ns.Expand(stdin)), terminal, terminal
	require.NoError(ns.T, cmd.Start())
	require.NoError(ns.T, terminal.Close())
	output, _ := io.ReadAll(master) // A terminal ends with an error.
	_ = cmd.Wait()                  // Other tests look at exit codes.
	return string(output)
}

func TestColourAndRedrawingAreForATerminal(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.Revert, framework.ConfigMap("a", "v1")).Reaches("Healthy=True/Healthy")
	diff := onTerminal(ns, framework.TemplateManifest("app", framework.Revert, framework.ConfigMap("a", "v2")), "diff -n $NS -f -")
	assert.Contains(t, diff, "\x1b[31m-  key: v1\x1b[0m\r\n\x1b[32m+  key: v2\x1b[0m")
	assert.Contains(t, diff, "\r\x1b[KComparing instances [####################] 1/1\r\x1b[K")
	assert.Contains(t, onTerminal(ns, "", "tree app -n $NS"), "\x1b[32mHealthy\x1b[0m")
	assert.NotContains(t, onTerminal(ns, "", "tree app -n $NS", "NO_COLOR=1"), "\x1b")
}
