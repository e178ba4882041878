//go:build !linux

package controlplane

import "syscall"

// dieWithParent has no counterpart outside Linux. Children share the parent's process group, so
// Ctrl-C still reaches them.
func dieWithParent() *syscall.SysProcAttr {
	return nil
}
