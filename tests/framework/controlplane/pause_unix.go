//go:build unix

package controlplane

import "syscall"

// Pause freezes the process, as a stalled node would. Kill still ends it.
func (p *Process) Pause() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }

// Resume lets a paused process go on.
func (p *Process) Resume() error { return p.cmd.Process.Signal(syscall.SIGCONT) }
