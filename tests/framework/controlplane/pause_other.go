//go:build !unix

package controlplane

import "errors"

// Pause needs signals.
func (p *Process) Pause() error { return errors.ErrUnsupported }

// Resume needs signals.
func (p *Process) Resume() error { return errors.ErrUnsupported }
