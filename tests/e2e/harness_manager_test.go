package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

// isolatedBinary is the variable that hands the built manager to the process of an isolated test.
const isolatedBinary = "E2E_ISOLATED_MANAGER"

// isolated is the whole body of a top-level test that has a control plane and a manager to itself.
// It may do all that a serial test may, yet runs beside the others, in a process of its own. Starting
// the control plane takes seconds of CPU, so a short test is better off serial.
func isolated(t *testing.T, test func(ns *namespace)) {
	t.Helper()
	if os.Getenv(isolatedBinary) != "" {
		test(serial(t))
		return
	}
	t.Parallel()
	require.NoError(t, controlplane.TouchSources())
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), isolatedBinary+"="+binary)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// stopManager is for serial tests. It ends the manager and removes its webhook configurations, as an
// uninstall does, so that any spec can be stored. The manager is back, with its usual flags, when
// the test ends.
func (ns *namespace) stopManager() {
	ns.t.Helper()
	ns.expectNoManager()
	require.NoError(ns.t, manager.Stop())
	// The API server learns of the two in this order, so the wait for the second covers both.
	for _, name := range []string{"template-operator-strict", "template-operator"} {
		configuration := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}
		require.NoError(ns.t, client.IgnoreNotFound(cluster.Client.Delete(ns.t.Context(), configuration)))
	}
	awaitAdmission(ns.t)
}

// crashManager is like stopManager, but kills the manager and leaves the webhook configurations.
func (ns *namespace) crashManager() {
	ns.t.Helper()
	ns.expectNoManager()
	manager.Kill()
}

func (ns *namespace) expectNoManager() {
	ns.t.Helper()
	require.True(ns.t, ns.serial, "only a serial or isolated test may stop the manager")
	managerStopped = true
	ns.t.Cleanup(func() {
		if managerStopped {
			ns.startManager()
		}
	})
}

// startManager follows stopManager or crashManager. Its flags add to the usual ones until the test ends.
func (ns *namespace) startManager(flags ...string) {
	ns.t.Helper()
	// A clean-up calls this after the test's context has ended.
	ctx := context.WithoutCancel(ns.t.Context())
	started, err := cluster.StartManager(ctx, binary, slices.Concat(managerFlags, flags)...)
	require.NoError(ns.t, err)
	manager, managerStopped = started, false
	if len(flags) > 0 {
		ns.t.Cleanup(func() {
			manager.Kill()
			managerStopped = true
		})
	}
	awaitAdmission(ns.t)
}

// reinstall brings back the operator's CRDs after a serial test has deleted one.
func (ns *namespace) reinstall() {
	ns.t.Helper()
	manager.Kill()
	require.NoError(ns.t, cluster.Install(context.WithoutCancel(ns.t.Context())))
	ns.startManager()
}

// awaitAdmission waits until the API server acts on the webhook configuration that is stored, or on
// its absence. The probe is a dry run of an instance that only the webhook refuses.
func awaitAdmission(t *testing.T) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	eventually(t, func() error {
		probe := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "admission-probe"}}
		probe.Spec.TemplateRef.Name = "none"
		probe.Spec.Parameters = []v2alpha1.TemplateParameter{{Name: "without-a-value"}}
		answer := cluster.Client.Create(ctx, probe, client.DryRunAll)
		err := cluster.Client.Get(ctx, client.ObjectKey{Name: "template-operator"}, &admissionv1.ValidatingWebhookConfiguration{})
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
