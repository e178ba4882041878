package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// The manager is quiet once it has used less than quietCPU in quietFor, which outlasts the pause
	// between a Template's status writes.
	quietFor = 2 * time.Second
	quietCPU = 50 * time.Millisecond

	sampleEvery = 500 * time.Millisecond
)

// cost is what the operator spent on one phase.
type cost struct {
	// elapsed ends when the result is visible. The rest is counted until the manager is quiet.
	elapsed, cpu time.Duration
	// writes are those of the requests that may change an object.
	requests, writes int
	// serversCPU is the control plane's, over the same time as cpu.
	serversCPU time.Duration
	// peak is of the manager with its workers, and managerPeak of its own data.
	peak, managerPeak mebibytes
}

type mebibytes int64

func (m mebibytes) String() string { return fmt.Sprintf("%d MiB", m>>20) }

// measure runs a phase on a quiet manager.
func (r *rig) measure(ctx context.Context, phase func() error) (cost, error) {
	if err := r.awaitQuiet(ctx); err != nil {
		return cost{}, err
	}
	return r.measureNow(ctx, phase)
}

func (r *rig) measureNow(ctx context.Context, phase func() error) (c cost, err error) {
	earlier, err := r.Audit.Requests()
	if err != nil {
		return c, err
	}
	manager := r.manager
	cpuBefore, err := manager.CPU()
	serversBefore, serversErr := r.ServersCPU()
	if err := errors.Join(err, serversErr); err != nil {
		return c, err
	}
	done, started := make(chan error), time.Now()
	go func() {
		err := phase()
		c.elapsed = time.Since(started)
		if err == nil {
			err = r.awaitQuiet(ctx)
		}
		done <- err
	}()
	for running := true; running; {
		select {
		case err = <-done:
			running = false
		case <-time.After(sampleEvery):
		}
		// A phase that restarts the manager has no samples.
		if total, own, err := manager.Memory(); err == nil {
			c.managerPeak, c.peak = max(c.managerPeak, mebibytes(own)), max(c.peak, mebibytes(total))
		}
	}
	if err != nil {
		return c, err
	}
	if r.manager != manager {
		cpuBefore = 0
	}
	cpu, cpuErr := r.manager.CPU()
	servers, serversErr := r.ServersCPU()
	c.cpu, c.serversCPU = cpu-cpuBefore, servers-serversBefore
	c.requests, c.writes, err = r.countRequests(len(earlier))
	return c, errors.Join(err, cpuErr, serversErr)
}

func (r *rig) awaitQuiet(ctx context.Context) error {
	for last := -quietCPU; ; {
		used, err := r.manager.CPU()
		if err != nil || used-last < quietCPU {
			return err
		}
		last = used
		if err := pause(ctx, quietFor); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// countRequests counts the audit log from a position on, with Events and without Leases.
func (r *rig) countRequests(from int) (total, writes int, err error) {
	requests, err := r.Audit.Requests()
	if err != nil {
		return 0, 0, err
	}
	kinds := map[string]int{}
	for _, request := range requests[from:] {
		if request.Resource == "leases" {
			continue
		}
		kinds[fmt.Sprintf("%s %s %d", request.Verb, request.Resource, request.Code)]++
		total++
		// A review is a question, of which the server stores nothing.
		if request.Writes() && !strings.HasSuffix(request.Resource, "reviews") {
			writes++
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		if r.verbose {
			fmt.Fprintf(os.Stderr, "%8d %s\n", kinds[kind], kind)
		}
	}
	return total, writes, nil
}

// memory is that of the manager with its workers, now.
func (r *rig) memory() (mebibytes, error) {
	total, _, err := r.manager.Memory()
	return mebibytes(total), err
}

// latencies times n runs of one action, which returns when its clock started.
func latencies(n int, action func(i int) (time.Time, error)) (string, error) {
	times := make([]time.Duration, n)
	for i := range times {
		started, err := action(i)
		if err != nil {
			return "", err
		}
		times[i] = time.Since(started)
	}
	slices.Sort(times)
	return fmt.Sprintf("median %.1f ms, 95th percentile %.1f ms", times[n/2].Seconds()*1000, times[n*95/100].Seconds()*1000), nil
}
