package render

import (
	"errors"
	"fmt"
	"io"
	"log"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	maxStack = 64 * mebibyte
	// memoryPoll is short enough that a render can touch only a few MiB between two checks.
	memoryPoll = 5 * time.Millisecond
	// retireAbove is the heap size past which a worker is replaced. That returns its memory at
	// once, and keeps one template's leftovers from counting against the next.
	retireAbove = 96 * mebibyte
)

// ServeWorker answers a Pool on in and out. It takes over the process's memory settings, and the
// process must exit when it returns: it does so as soon as in closes, even in the middle of a
// render, which is how a worker dies with its manager.
func ServeWorker(in io.Reader, out io.Writer) error { return ServeTestWorker(in, out, nil) }

// ServeTestWorker is ServeWorker for tests of Templates. It calls begin before each render, which returns the time that
// the render sees. No request can ask for that: it depends on the command with which the process was started.
func ServeTestWorker(in io.Reader, out io.Writer, begin func() time.Time) error {
	// One thread renders, and one stays free to watch memory and the pipe.
	runtime.GOMAXPROCS(2)
	runtime.MemProfileRate = 0
	// The pool keeps only the start of stderr, and Helm's warnings would push a crash message out of it.
	log.SetOutput(io.Discard)
	w := &worker{out: out, begin: begin, work: make(chan *workItem, 1), answers: make(chan *answer, 1)}
	if err := w.send(message{Ready: true}); err != nil {
		return fmt.Errorf("greeting the manager: %w", err)
	}
	closed := make(chan error, 2)
	go func() { closed <- w.read(in) }()
	go func() { closed <- w.serveWork() }()
	if err := <-closed; !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// worker is a process's end of its pipes to the pool.
type worker struct {
	work    chan *workItem
	answers chan *answer
	begin   func() time.Time
	// sending keeps two messages from interleaving, since the memory check may reply while the render asks a
	// question.
	sending sync.Mutex
	out     io.Writer
}

func (w *worker) send(m message) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	return send(w.out, m)
}

func (w *worker) ask(q question) ([]byte, error) {
	if err := w.send(message{Question: &q}); err != nil {
		return nil, err
	}
	a := <-w.answers
	if a.Failure != nil {
		return nil, a.Failure
	}
	return a.Data, nil
}

func (w *worker) read(in io.Reader) error {
	for {
		m, err := receive(in)
		if err != nil {
			return fmt.Errorf("reading from the manager: %w", err)
		}
		if m.Work != nil {
			w.work <- m.Work
		} else if m.Answer != nil {
			w.answers <- m.Answer
		}
	}
}

func (w *worker) serveWork() error {
	for first := true; ; first = false {
		o := <-w.work
		if first {
			debug.SetMaxStack(int(min(maxStack, o.Limits.MemoryBytes/4)))
			// Collect garbage well before the cap, so that only live data can reach it.
			debug.SetMemoryLimit(o.Limits.MemoryBytes / 4 * 3)
			limitMemory(o.Limits.MemoryBytes)
		}
		if w.begin != nil {
			o.Task.fixedTime = w.begin()
		}
		if err := w.send(message{Reply: o.serve(w.ask)}); err != nil {
			return fmt.Errorf("writing to the manager: %w", err)
		}
	}
}

// serve renders while it polls the memory in use. Polling works on every system, and limitMemory adds the kernel's
// limits where there are any.
func (o *workItem) serve(ask asker) *reply {
	done := make(chan *reply, 1)
	go func() { done <- newReply(o.Task.run(o.Limits, ask)) }()
	ticker := time.NewTicker(memoryPoll)
	defer ticker.Stop()
	for {
		select {
		case r := <-done:
			mapped, _ := memoryUse()
			r.Retire = mapped > min(retireAbove, o.Limits.MemoryBytes/2)
			return r
		case <-ticker.C:
			if _, held := memoryUse(); held > o.Limits.MemoryBytes {
				return &reply{Failure: asFailure(o.Limits.memoryExceeded()), Retire: true}
			}
		}
	}
}

// memoryUse returns what the runtime has ever mapped, and the part that it has not given back.
func memoryUse() (mapped, held int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	total, released := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	return int64(total), int64(total - released)
}
