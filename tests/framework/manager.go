package framework

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
	"github.com/templateoperator/template-operator/tests/framework/ports"
)

// Manager is a running manager.
type Manager struct {
	*controlplane.Process
	env        *Environment
	flags      []string
	metricsURL string
	pprofURL   string
	idle       idleProbe
}

// StartManager starts a manager with the environment's binary and flags, and then these flags, and
// returns once it is ready. Unless the flags give an address for metrics, it serves metrics and
// profiles without authentication, for Metrics and AwaitIdle.
func (e *Environment) StartManager(ctx context.Context, flags ...string) (*Manager, error) {
	manager := &Manager{env: e, flags: flags}
	if err := manager.Restart(ctx); err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.started = append(e.started, manager)
	return manager, nil
}

func (e *Environment) runningManagers() []*Manager {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.started), func(manager *Manager) bool { return !manager.Running() })
}

// RunManager starts a manager that lasts until the test ends, in an environment that has no shared one.
func (e *Environment) RunManager(t *testing.T, flags ...string) *Manager {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	manager, err := e.StartManager(t.Context(), flags...)
	require.NoError(t, err)
	t.Cleanup(func() {
		manager.Kill()
		assert.NoError(t, e.ManagerDefects())
		if t.Failed() {
			t.Logf("the end of the manager's log:\n%s", manager.LogTail("", 20))
		}
	})
	return manager
}

// Restart starts a manager that has ended again, with the same flags.
func (m *Manager) Restart(ctx context.Context) error {
	free, err := ports.Claim(2)
	if err != nil {
		return err
	}
	metrics, pprof := "127.0.0.1:"+free[0], "127.0.0.1:"+free[1]
	flags := slices.Concat(m.env.Flags, m.flags)
	if !slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--metrics-bind-address") }) {
		flags = append([]string{"--metrics-secure=false", "--metrics-bind-address=" + metrics, "--pprof-bind-address=" + pprof}, flags...)
	}
	process, err := m.env.ControlPlane.StartManager(ctx, m.env.Binary, flags...)
	if err != nil {
		return err
	}
	m.Process, m.metricsURL, m.pprofURL = process, "http://"+metrics+"/metrics", "http://"+pprof+"/debug/pprof/"
	return nil
}

// StopManager is for serial tests. It ends the manager and removes its webhook configurations, as an
// uninstall does, so that any spec can be stored. The manager is back, with its usual flags, when
// the test ends.
func (ns *Namespace) StopManager() {
	ns.T.Helper()
	ns.TerminateManager()
	// The API server learns of the two in this order, so the wait for the second covers both.
	for _, name := range []string{"template-operator-strict", "template-operator"} {
		configuration := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}
		require.NoError(ns.T, client.IgnoreNotFound(Cluster.Client.Delete(ns.T.Context(), configuration)))
	}
	AwaitAdmission(ns.T)
}

// TerminateManager is like StopManager, but leaves the webhook configurations, as an upgrade does.
func (ns *Namespace) TerminateManager() {
	ns.T.Helper()
	require.NoError(ns.T, ns.takeManager().Stop())
}

// CrashManager is like TerminateManager, but kills the manager.
func (ns *Namespace) CrashManager() {
	ns.T.Helper()
	ns.takeManager().Kill()
}

// takeManager returns the shared manager for the caller to end, and sees to it that the next test has one.
func (ns *Namespace) takeManager() *Manager {
	ns.T.Helper()
	require.True(ns.T, ns.serial, "only a serial or isolated test may stop the manager")
	manager := Cluster.Manager
	require.NotNil(ns.T, manager, "the manager is stopped already")
	Cluster.Manager = nil
	ns.T.Cleanup(func() {
		if Cluster.Manager == nil {
			ns.StartManager()
		}
	})
	return manager
}

// StartManager starts the shared manager after it was stopped. Its flags add to the usual ones until the test ends.
func (ns *Namespace) StartManager(flags ...string) {
	ns.T.Helper()
	// A clean-up calls this after the test's context has ended.
	manager, err := Cluster.StartManager(context.WithoutCancel(ns.T.Context()), flags...)
	require.NoError(ns.T, err)
	Cluster.Manager = manager
	if len(flags) > 0 {
		ns.T.Cleanup(func() {
			if Cluster.Manager == manager {
				manager.Kill()
				Cluster.Manager = nil
			}
		})
	}
	AwaitAdmission(ns.T)
}

// Reinstall brings back the operator's CRDs after a serial test has deleted one.
func (ns *Namespace) Reinstall() {
	ns.T.Helper()
	Cluster.Manager.Kill()
	require.NoError(ns.T, Cluster.Install(context.WithoutCancel(ns.T.Context())))
	ns.StartManager()
}

// AwaitAdmission waits until the API server acts on the webhook configuration that is stored, or on
// its absence. The probe is a dry run of an instance that only the webhook refuses.
func AwaitAdmission(t *testing.T) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	Eventually(t, func() error {
		probe := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "admission-probe"}}
		probe.Spec.TemplateRef.Name = "none"
		probe.Spec.Parameters = []v2alpha1.TemplateParameter{{Name: "without-a-value"}}
		answer := Cluster.Client.Create(ctx, probe, client.DryRunAll)
		err := Cluster.Client.Get(ctx, client.ObjectKey{Name: "template-operator"}, &admissionv1.ValidatingWebhookConfiguration{})
		switch {
		case err != nil:
			return errors.Join(client.IgnoreNotFound(err), answer)
		case answer == nil:
			return errors.New("the API server does not call the webhook yet")
		case strings.Contains(answer.Error(), "denied the request"):
			return nil
		}
		return answer
	})
}
