package framework

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// Timeout is how long a wait lasts before it fails. It is longer than the manager's longest delay
// between two retries. A test that passes never uses it up.
var Timeout = timeout()

func timeout() time.Duration {
	// The race detector slows everything several times over.
	if controlplane.Race {
		return 5 * time.Minute
	}
	return 2 * time.Minute
}

// Poll calls check until it returns nil. After Timeout it returns the last error. Unlike Eventually,
// it may run on any goroutine.
func Poll(check func() error) error {
	deadline := time.Now().Add(Timeout)
	for pause := 20 * time.Millisecond; ; pause = min(pause*2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", Timeout, err)
		}
		time.Sleep(pause)
	}
}

// Eventually polls until check returns nil, and otherwise fails the test with its last error. It fails at
// once if the manager of Cluster has died.
func Eventually(t *testing.T, check func() error) {
	t.Helper()
	var died error
	err := Poll(func() error {
		err := check()
		if err != nil && Cluster != nil && Cluster.Manager != nil {
			died = Cluster.Manager.Err()
		}
		if died != nil {
			return nil
		}
		return err
	})
	if err := errors.Join(died, err); err != nil {
		t.Fatal(err)
	}
}
