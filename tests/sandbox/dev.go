package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// devDir holds the state of the cluster that outlives `make dev`. A detached `sandbox serve` owns
// the servers. It keeps its pid file locked, so a stale pid is never signalled.
type devDir string

// readyLine is the last that `sandbox serve` prints, and only on success.
const readyLine = "Stop it with `make dev-stop`."

func (d devDir) pidFile() string {
	return filepath.Join(string(d), "sandbox.pid")
}

// start replaces any running cluster, and relays what the new one prints until it is ready.
func (d devDir) start(ctx context.Context) error {
	if err := d.stop(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(self, "serve")
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		return err
	}
	// Ctrl-C does not reach a detached process.
	disarm := context.AfterFunc(ctx, func() { _ = server.Process.Signal(syscall.SIGTERM) })
	defer disarm()

	for lines := bufio.NewScanner(output); lines.Scan(); {
		fmt.Println(lines.Text())
		if lines.Text() == readyLine {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("the cluster did not start: its logs are in %s", d), server.Wait())
}

func (d devDir) serve(ctx context.Context) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	pidFile, err := os.OpenFile(d.pidFile(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer pidFile.Close()
	if err := syscall.Flock(int(pidFile.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another cluster is using %s: run `make dev-stop`: %w", d, err)
	}
	if err := os.WriteFile(d.pidFile(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	state := filepath.Join(string(d), "cluster")
	if err := os.RemoveAll(state); err != nil {
		return err
	}
	return withCluster(ctx, state, func(c cluster) error {
		fmt.Printf("\nThe cluster is running. To use it:\n\n")
		fmt.Printf("  export KUBECONFIG=%s\n", shellQuote(c.kubeconfig))
		fmt.Printf("  export PATH=%s:\"$PATH\"\n", shellQuote(c.kubectlDir))
		fmt.Printf("  kubectl apply -f config/samples/demo\n\n")
		fmt.Printf("The operator logs to %s.\n%s\n", filepath.Join(state, "manager.log"), readyLine)
		<-ctx.Done()
		return nil
	})
}

// stop returns once no cluster is running.
func (d devDir) stop() error {
	pidFile, err := os.Open(d.pidFile())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer pidFile.Close()
	if err := syscall.Flock(int(pidFile.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return err
	}
	var pid int
	if _, err := fmt.Fscan(pidFile, &pid); err != nil {
		return fmt.Errorf("%s: %w", d.pidFile(), err)
	}
	fmt.Println("Stopping the running cluster")
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return err
	}
	return syscall.Flock(int(pidFile.Fd()), syscall.LOCK_EX)
}

func shellQuote(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
