package controlplane

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of the times in /proc, on every Linux that Go runs on.
const clockTick = 10 * time.Millisecond

// CPU returns the processor time that the process and its children, past and present, have used. It
// needs Linux.
func (p *Process) CPU() (time.Duration, error) {
	var ticks int64
	err := p.eachInFamily("stat", func(stat string) {
		// The user and system times of a process, and of the children that it has reaped.
		for _, field := range strings.Fields(stat[strings.LastIndexByte(stat, ')'):])[12:16] {
			n, _ := strconv.ParseInt(field, 10, 64) // The kernel writes numbers.
			ticks += n
		}
	})
	return time.Duration(ticks) * clockTick, err
}

// ServersCPU returns the processor time that etcd and the Kubernetes servers have used. It needs Linux.
func (cp *ControlPlane) ServersCPU() (total time.Duration, err error) {
	for _, server := range cp.servers {
		used, err := server.CPU()
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}

// Memory returns, in bytes, the proportional set size of the process with its children, and the part of
// that which is the process's own data. It needs Linux.
func (p *Process) Memory() (total, ownData int64, err error) {
	err = p.eachInFamily("smaps_rollup", func(rollup string) {
		read := func(name string) int64 {
			var kibibytes int64
			_, rest, _ := strings.Cut(rollup, "\n"+name+":")
			_, _ = fmt.Sscan(rest, &kibibytes) // A process that is ending has no such line.
			return kibibytes << 10
		}
		total, ownData = total+read("Pss"), cmp.Or(ownData, read("Pss_Anon"))
	})
	return total, ownData, err
}

// eachInFamily reads a file in /proc of the process, and then that of each child.
func (p *Process) eachInFamily(file string, use func(content string)) error {
	self := filepath.Join("/proc", strconv.Itoa(p.cmd.Process.Pid))
	content, err := os.ReadFile(filepath.Join(self, file))
	if err != nil {
		return errors.Join(err, p.Err())
	}
	use(string(content))
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	parent := fmt.Sprintf("\nPPid:\t%d\n", p.cmd.Process.Pid)
	for _, path := range statuses {
		// Any of them may end at any moment.
		if status, err := os.ReadFile(path); err != nil || !strings.Contains(string(status), parent) {
			continue
		}
		if content, err := os.ReadFile(filepath.Join(filepath.Dir(path), file)); err == nil {
			use(string(content))
		}
	}
	return err
}
