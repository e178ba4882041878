package framework

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// Config describes an Environment. The zero value runs this checkout's manager with its default flags.
type Config struct {
	// Binary is the operator. If it is empty, this checkout is built.
	Binary string
	// ConfigDir is the folder whose crd/ and rbac/ are installed. If it is empty, it is this checkout's config/.
	ConfigDir string
	// V1alpha1 installs the CRDs of v1alpha1 too, and adds --enable-v1alpha1 to Flags.
	V1alpha1 bool
	// Flags are given to every manager.
	Flags []string
	// Setup, if it is set, runs once the control plane is ready and before the manager starts.
	Setup func(context.Context, *Environment) error
	// NoManager leaves it to the tests to start managers.
	NoManager bool
}

// Environment is a control plane with the operator installed. To change versions, a serial test stops the
// manager, sets Binary, Flags and ConfigDir, calls Install and starts the manager again.
type Environment struct {
	*controlplane.ControlPlane
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Binary is the operator that the next manager or command runs.
	Binary string
	// Flags are given to every manager.
	Flags []string
	// Manager is the manager that the tests share. It is nil while that is stopped.
	Manager *Manager

	mu sync.Mutex
	// started holds every manager that was ever started, shared or not.
	started []*Manager
}

// NewEnvironment starts an environment that lasts until the test ends, for a test that cannot share Cluster.
func NewEnvironment(t *testing.T, config Config) *Environment {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	env, err := start(t.Context(), t.TempDir(), config)
	require.NoError(t, err)
	t.Cleanup(func() {
		if env.Manager != nil {
			env.Manager.Kill()
		}
		env.Stop()
		assert.NoError(t, env.ManagerDefects())
	})
	return env
}

func start(ctx context.Context, dir string, config Config) (*Environment, error) {
	env := &Environment{Binary: config.Binary, Flags: slices.Clone(config.Flags)}
	if config.V1alpha1 {
		env.Flags = append(env.Flags, "--enable-v1alpha1")
	}
	var build errgroup.Group
	if env.Binary == "" {
		env.Binary = filepath.Join(dir, "template-operator")
		build.Go(func() error { return controlplane.Build(env.Binary) })
	}
	var err error
	options := controlplane.Options{ConfigDir: config.ConfigDir, V1alpha1: config.V1alpha1}
	env.ControlPlane, err = controlplane.StartWith(ctx, filepath.Join(dir, "cluster"), options)
	buildErr := build.Wait()
	if err != nil {
		return nil, errors.Join(err, buildErr)
	}
	err = buildErr
	if err == nil {
		err = env.setUp(ctx, config)
	}
	if err != nil {
		env.Stop()
		return nil, err
	}
	return env, nil
}

func (e *Environment) setUp(ctx context.Context, config Config) (err error) {
	if e.Kubeconfig, err = e.WriteKubeconfig("admin", e.Admin); err != nil {
		return err
	}
	if config.Setup != nil {
		if err := config.Setup(ctx, e); err != nil {
			return err
		}
	}
	if !config.NoManager {
		e.Manager, err = e.StartManager(ctx)
	}
	return err
}

// Apply applies manifests as an administrator, server-side, with the field manager "user".
func (e *Environment) Apply(ctx context.Context, namespace, manifests string) error {
	return controlplane.Apply(ctx, e.Client, namespace, manifests)
}

// MustApply is Apply for a test, which it fails on an error.
func (e *Environment) MustApply(t *testing.T, namespace, manifests string) {
	t.Helper()
	require.NoError(t, e.Apply(t.Context(), namespace, manifests))
}
