package render

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"regexp"
	"sync"
	"time"
)

// startTimeout is generous because it covers loading the binary on a starved node.
const startTimeout = 30 * time.Second

var (
	errWorkerDied = errors.New("the render worker died")

	outOfMemory   = regexp.MustCompile(`out of memory|cannot allocate memory|pthread_create failed|failed to allocate`)
	stackOverflow = regexp.MustCompile(`stack overflow|stack exceeds`)
)

// process is the pool's end of one worker. One goroutine uses it at a time.
type process struct {
	cmd    *exec.Cmd
	in     io.Writer
	out    io.Reader
	stderr stderrHead
	// kill ends the process without waiting for it.
	kill context.CancelFunc
	wait func() error
	// idle is the timer that stops the process if it gets no work.
	idle *time.Timer
}

// startProcess returns a worker that is ready for work. It is killed when ctx ends.
func startProcess(ctx context.Context, command []string) (*process, error) {
	if len(command) == 0 {
		return nil, errors.New("no command is set")
	}
	ctx, kill := context.WithCancel(ctx)
	p := &process{cmd: exec.CommandContext(ctx, command[0], command[1:]...), kill: kill}
	p.cmd.Env, p.cmd.Stderr, p.wait = []string{}, &p.stderr, sync.OnceValue(p.cmd.Wait)
	if err := p.launch(); err != nil {
		kill()
		return nil, err
	}
	deadline := time.AfterFunc(startTimeout, kill)
	defer deadline.Stop()
	if m, err := receive(p.out); err != nil || !m.Ready {
		p.stop()
		return nil, errors.New("it ended before it was ready (" + p.cmd.ProcessState.String() + ")")
	}
	return p, nil
}

func (p *process) launch() (err error) {
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	if p.out, err = p.cmd.StdoutPipe(); err != nil {
		return err
	}
	return p.cmd.Start()
}

// stop kills the process and reaps it.
func (p *process) stop() {
	p.kill()
	_ = p.wait() // It was killed, so its status says nothing.
}

// exchange runs one work item. After an error the process is gone.
func (p *process) exchange(ctx context.Context, o *workItem) (*reply, error) {
	ctx, cancel := context.WithTimeout(ctx, o.Limits.Timeout)
	defer cancel()
	stopTimeout := context.AfterFunc(ctx, p.kill)
	r, err := p.roundTrip(ctx, o)
	inTime := stopTimeout()
	if err == nil {
		r.Retire = r.Retire || !inTime
		return r, nil
	}
	p.stop()
	switch {
	case IsTransient(err):
		return nil, err
	case stackOverflow.Match(p.stderr):
		return nil, limitFailure("the render overflowed its stack; look for endless recursion or a value that contains itself")
	case outOfMemory.Match(p.stderr):
		return nil, o.Limits.memoryExceeded()
	case !inTime:
		return nil, o.Limits.timeExceeded()
	default:
		return nil, errWorkerDied
	}
}

func (p *process) roundTrip(ctx context.Context, o *workItem) (*reply, error) {
	if err := send(p.in, message{Work: o}); err != nil {
		return nil, err
	}
	for {
		m, err := receive(p.out)
		if err != nil || m.Reply != nil {
			return m.Reply, err
		}
		if m.Question == nil {
			continue
		}
		var a answer
		if a.Data, err = o.Task.Chart.answer(ctx, *m.Question); err != nil {
			if ctx.Err() != nil {
				// A slow API server is not the chart's fault.
				return nil, transientFailure("the chart's lookup did not finish within the time limit of %s (--render-timeout)", o.Limits.Timeout)
			}
			a.Failure = asFailure(err)
		}
		if err := send(p.in, message{Answer: &a}); err != nil {
			return nil, err
		}
	}
}

// stderrHead keeps the start of a worker's stderr, where the Go runtime says why it crashed.
type stderrHead []byte

func (h *stderrHead) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), 4096-len(*h))]...)
	return len(data), nil
}
