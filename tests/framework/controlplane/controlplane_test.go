package controlplane

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMissingProgramsFailWithAdvice(t *testing.T) {
	t.Setenv("CONTROL_PLANE_DIR", t.TempDir())

	_, err := Start(t.Context(), t.TempDir())
	assert.ErrorContains(t, err, "etcd")
	assert.ErrorContains(t, err, "make control-plane")
}

func TestServerThatEndsEarlyShowsItsLog(t *testing.T) {
	programs := t.TempDir()
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		require.NoError(t, os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\necho disk full\nexit 3\n"), 0o700))
	}
	t.Setenv("CONTROL_PLANE_DIR", programs)

	_, err := Start(t.Context(), t.TempDir())
	assert.ErrorContains(t, err, "etcd ended (exit status 3)")
	assert.ErrorContains(t, err, "disk full")
}
