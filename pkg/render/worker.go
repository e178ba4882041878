package render

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	maxStack = 64 * mebibyte
	// memoryPoll is short enough that a render can touch only a few MiB between two looks.
	memoryPoll = 5 * time.Millisecond
	// retireAbove is the heap size past which a worker is replaced. That returns its memory at
	// once, and keeps one template's leftovers from counting against the next.
	retireAbove = 96 * mebibyte
)

// ServeWorker answers a Pool on in and out. It takes over the process's memory settings, and the
// process must exit when it returns: it does so as soon as in closes, even in the middle of a
// render, which is how a worker dies with its manager.
func ServeWorker(in io.Reader, out io.Writer) error {
	// One thread renders, and one stays free to watch memory and the pipe.
	runtime.GOMAXPROCS(2)
	if err := send(out, message{Ready: true}); err != nil {
		return fmt.Errorf("greeting the manager: %w", err)
	}
	orders, closed := make(chan *order, 1), make(chan error, 2)
	go func() { closed <- readOrders(in, orders) }()
	go func() { closed <- serveOrders(orders, out) }()
	if err := <-closed; !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func readOrders(in io.Reader, orders chan<- *order) error {
	for {
		m, err := receive(in)
		if err != nil {
			return fmt.Errorf("reading from the manager: %w", err)
		}
		if m.Order != nil {
			orders <- m.Order
		}
	}
}

func serveOrders(orders <-chan *order, out io.Writer) error {
	for first := true; ; first = false {
		o := <-orders
		if first {
			debug.SetMaxStack(int(min(maxStack, o.Limits.MemoryBytes/4)))
			// Collect garbage well before the cap, so that only live data can reach it.
			debug.SetMemoryLimit(o.Limits.MemoryBytes / 4 * 3)
			confine(o.Limits.MemoryBytes)
		}
		if err := send(out, message{Reply: o.serve()}); err != nil {
			return fmt.Errorf("writing to the manager: %w", err)
		}
	}
}

// serve renders while it watches memory. The watch works on every system; confine adds the kernel's
// limits where there are any.
func (o *order) serve() *reply {
	done := make(chan *reply, 1)
	go func() { done <- newReply(o.Task.run(o.Limits)) }()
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
