// Package e2e tests the real manager, under the shipped RBAC, on a real control plane. Each file
// covers one behaviour; the harness_ files hold what they share.
//
// All tests share one control plane and one manager. A test opens with parallel(t), or with
// serial(t) if it stops the manager, and gets a namespace of its own. One that would disturb the
// others for long runs isolated, on a control plane of its own. A test waits on conditions. To show
// that something does not happen, it calls settle and then looks.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

// patience is how long a wait lasts before it fails the test. It outlasts the manager's longest pause
// between two passes.
var patience = 2 * time.Minute

// Low limits let the tests reach them cheaply.
var managerFlags = []string{
	"--max-objects=600", "--max-rendered-size=1Mi", "--render-timeout=5s", "--render-memory=256Mi",
	"--source-poll-interval=2s", "--strict-exempt=break-glass,on-call", "--external-hosts=127.0.0.1",
}

var (
	cluster         *controlplane.ControlPlane
	adminKubeconfig string
	binary          string
	manager         *controlplane.Process
	managerStopped  bool
)

func TestMain(m *testing.M) {
	// Tests mostly wait, so run more of them than there are cores. The command line overrides this.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	// The race detector slows everything several times over. Its shadow memory is no part of a worker's cap.
	if controlplane.Race {
		patience, managerFlags = 5*time.Minute, append(managerFlags, "--render-timeout=30s")
	}
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "template-operator-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	if binary = os.Getenv(isolatedBinary); binary == "" {
		binary = filepath.Join(dir, "template-operator")
		cluster, err = controlplane.StartAndBuild(ctx, filepath.Join(dir, "cluster"), binary)
	} else {
		cluster, err = controlplane.Start(ctx, filepath.Join(dir, "cluster"))
	}
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if adminKubeconfig, err = cluster.WriteKubeconfig("admin", cluster.Admin); err != nil {
		return err
	}
	if manager, err = cluster.StartManager(ctx, binary, managerFlags...); err != nil {
		return err
	}
	m.Run()
	return errors.Join(manager.Stop(), manager.Defects())
}

// eventually polls until check passes, and otherwise fails the test with its last error.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if !managerStopped {
			require.NoError(t, manager.Err())
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", patience, err)
		}
		time.Sleep(pause)
	}
}
