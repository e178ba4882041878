package controlplane

import "syscall"

// dieWithParent covers the ends that run no clean-up: a panic, a test timeout and SIGKILL.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
