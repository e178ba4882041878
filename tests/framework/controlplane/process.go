package controlplane

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// Generous, because a busy CI machine is slow and a dead process is noticed at once.
	startTimeout = 3 * time.Minute
	stopTimeout  = 30 * time.Second
	pollInterval = 50 * time.Millisecond
)

// Process is a running server or manager.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

func startProcess(program, logPath string, args []string, env ...string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), log, log
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Err reads the outcome from cmd.ProcessState.
		close(p.exited)
	}()
	return p, nil
}

// Stop asks the process to end, and kills it if it does not. It fails unless the exit was clean.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It fails only if the process has ended.
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.Kill()
	}
	if p.cmd.ProcessState.Success() {
		return nil
	}
	return p.Err()
}

// Kill ends the process as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.exited
}

// Running reports whether the process has yet to end. Unlike Err, it reads no log.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Err is nil while the process runs. Afterwards it tells how it ended, with the end of its log.
func (p *Process) Err() error {
	if p.Running() {
		return nil
	}
	return fmt.Errorf("%s ended (%s):\n%s", p.name(), p.cmd.ProcessState, p.LogTail("", 40))
}

// LogTail returns the last n lines of the log that contain text.
func (p *Process) LogTail(text string, n int) string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	var lines []string
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-n):], "")
}

func (p *Process) name() string {
	return filepath.Base(p.cmd.Path)
}

// await polls until ready passes, and gives up early if the process ends.
func (p *Process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return p.Err()
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w\n%s", p.name(), err, p.LogTail("", 40))
		case <-time.After(pollInterval):
		}
	}
}

func answers(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return nil
		}
		body, _ := io.ReadAll(response.Body) // The status alone is answer enough.
		return fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
}
