// Package v1alpha1 tests the older API on the real manager. It has a control plane of its own, since
// the older CRDs capture `kubectl get template`.
//
// A test opens with parallel(t) or, if it stops the manager or counts all its requests, with alone(t).
package v1alpha1

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// extraRights lets the operator render ClusterRoles and CRDs, which the shipped roles do not.
const extraRights = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cluster-scoped}
rules:
  - apiGroups: [rbac.authorization.k8s.io, apiextensions.k8s.io]
    resources: [clusterroles, customresourcedefinitions]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cluster-scoped}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-scoped}
subjects: [{kind: User, name: "` + controlplane.OperatorUser + `"}]`

var (
	cluster *controlplane.ControlPlane
	manager *controlplane.Process
	binary  string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "template-operator-v1alpha1-")
	if err == nil {
		err = run(m, dir)
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M, dir string) (err error) {
	if err := flag.Set("test.parallel", "12"); err != nil {
		return err
	}
	ctx := context.Background()
	binary = filepath.Join(dir, "template-operator")
	if cluster, err = controlplane.StartAndBuild(ctx, filepath.Join(dir, "cluster"), binary, "v1alpha1"); err != nil {
		return err
	}
	defer cluster.Stop()
	if err := controlplane.Apply(ctx, cluster.Client, "default", extraRights); err != nil {
		return err
	}
	if manager, err = cluster.StartManager(ctx, binary, "--enable-v1alpha1"); err != nil {
		return err
	}
	m.Run()
	return errors.Join(manager.Stop(), cluster.ManagerDefects())
}

// restart runs meanwhile with the manager stopped.
func (s *space) restart(meanwhile func()) {
	s.t.Helper()
	require.NoError(s.t, manager.Stop())
	defer func() {
		started, err := cluster.StartManager(s.t.Context(), binary, "--enable-v1alpha1")
		require.NoError(s.t, err)
		manager = started
		s.awaitWebhooks(true)
	}()
	meanwhile()
}

// awaitWebhooks waits for the API server to take up the manager's latest configuration.
func (s *space) awaitWebhooks(served bool) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		probe := s.instance("probe").stub()
		probe.Object["spec"] = map[string]any{"template": "absent"}
		if err := cluster.Client.Create(s.t.Context(), probe, client.DryRunAll); served {
			assert.ErrorContains(c, err, "does not exist")
		} else {
			assert.NoError(c, err)
		}
	})
}

// eventually polls until check passes. A passing test never uses up the time.
func (s *space) eventually(check func(*assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, check, time.Minute, 40*time.Millisecond)
}
