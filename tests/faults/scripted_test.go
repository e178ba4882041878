package faults

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// These tests script the sequences of faults that a storm brings about too rarely.

// followScript has the proxy follow a script until the returned function is called, or the test ends.
func followScript(t *testing.T, script func(*http.Request) fault) (end func()) {
	network.script.Store(&script)
	end = func() { network.script.Store(nil) }
	t.Cleanup(end)
	return end
}

// plainScenario has published a Template of ConfigMaps, and returns the name for its one instance.
func plainScenario(t *testing.T, edit func(*templateModel)) (*scenario, id) {
	t.Helper()
	s := newScenario(t, 6)
	s.template.parts = map[string]part{"p": {kind: "ConfigMap"}, "q": {kind: "ConfigMap"}, "r": {kind: "ConfigMap"}}
	edit(s.template)
	require.NoError(t, errors.Join(s.publish(t.Context()), s.awaitInvariants(t.Context())))
	return s, s.instanceIDs[0]
}

func awaitCount(t *testing.T, count *atomic.Int64, want int64) {
	t.Helper()
	framework.Eventually(t, func() error {
		if got := count.Load(); got < want {
			return fmt.Errorf("%d requests came, not %d", got, want)
		}
		return nil
	})
}

func TestWriteWhoseReplyWasLostIsUndone(t *testing.T) {
	framework.Cluster.RunManager(t)
	const state = "/namespaces/" + controlplane.OperatorNamespace + "/secrets"
	for _, c := range []struct {
		what, path string
		before     func(*templateModel)
		after      func(*templateModel)
	}{
		{"a rendered object", "/configmaps", func(*templateModel) {}, func(*templateModel) {}},
		{"generated values", state, func(b *templateModel) { b.password = true }, func(*templateModel) {}},
		{"a revision", state, func(*templateModel) {}, func(b *templateModel) { b.staged = true }},
	} {
		t.Run(c.what, func(t *testing.T) {
			ctx := t.Context()
			s, at := plainScenario(t, c.before)
			var writes atomic.Int64
			// The reply is lost, the watch is behind, and status cannot record the attempt.
			end := followScript(t, func(r *http.Request) fault {
				switch concerned := strings.Contains(r.URL.Path, c.path); {
				case concerned && isWatch(r):
					return late
				case concerned && (r.Method == http.MethodPost || strings.Contains(r.Header.Get("Content-Type"), "apply-patch")):
					writes.Add(1)
					return lost
				case writes.Load() > 0 && strings.HasSuffix(r.URL.Path, "/status"):
					return broken
				}
				return none
			})
			c.after(s.template)
			require.NoError(t, errors.Join(s.publish(ctx), s.applyInstance(ctx, at, instanceModel{colour: "red"})))
			awaitCount(t, &writes, 4)

			require.NoError(t, s.end(ctx, false))
			framework.Eventually(t, func() error { return errors.Join(gone(ctx, at), gone(ctx, s.template.id)) })
			end()
			require.NoError(t, s.awaitInvariants(ctx))
		})
	}
}

func TestEditWhoseReplyWasLostIsRolledBack(t *testing.T) {
	ctx := t.Context()
	framework.Cluster.RunManager(t)
	s, at := plainScenario(t, func(*templateModel) {})
	require.NoError(t, errors.Join(s.applyInstance(ctx, at, instanceModel{colour: "red"}), s.awaitInvariants(ctx)))

	var writes atomic.Int64
	end := followScript(t, func(r *http.Request) fault {
		if r.Method != http.MethodPatch || !strings.Contains(r.URL.Path, "/configmaps/") {
			return none
		}
		writes.Add(1)
		return lost
	})
	for _, extra := range []bool{true, false} {
		s.template.parts["p"] = part{kind: "ConfigMap", extra: extra}
		require.NoError(t, s.publish(ctx))
		awaitCount(t, &writes, 2)
	}
	end()
	require.NoError(t, s.awaitInvariants(ctx))
}

func TestHeldObjectThatLostItsLabelIsStillRemoved(t *testing.T) {
	ctx := t.Context()
	m := framework.Cluster.RunManager(t)
	s, at := plainScenario(t, func(*templateModel) {})
	require.NoError(t, errors.Join(s.applyInstance(ctx, at, instanceModel{}), s.awaitInvariants(ctx)))

	var refusals atomic.Int64
	followScript(t, func(r *http.Request) fault {
		if r.URL.Query().Has("dryRun") && strings.HasSuffix(r.URL.Path, "-q") {
			refusals.Add(1)
			return broken
		}
		return none
	})
	s.template.parts["p"], s.template.parts["q"] = part{kind: "ConfigMap", extra: true}, part{kind: "ConfigMap", extra: true}
	require.NoError(t, s.publish(ctx))
	awaitCondition(t, at, "Applied", "False", "held back")

	m.Kill()
	unlabel := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"`+prefix+`instance-uid": null}}}`))
	require.NoError(t, framework.Cluster.Client.Patch(ctx, id{"ConfigMap", at.namespace, at.name + "-p"}.stub(), unlabel))
	before := refusals.Load()
	require.NoError(t, m.Restart(ctx))
	// One may have been on its way. Two more show that the new manager has finished a reconcile.
	awaitCount(t, &refusals, before+3)
	require.NoError(t, errors.Join(s.end(ctx, false), s.awaitInvariants(ctx)))
}

func TestV1alpha1FailureWhoseStatusReplyWasLostIsCleared(t *testing.T) {
	ctx := t.Context()
	framework.Cluster.RunManager(t)
	s := newV1alpha1Scenario(t, 3)
	require.NoError(t, errors.Join(s.begin(ctx), s.awaitInvariants(ctx)))

	followScript(t, func(r *http.Request) fault {
		if strings.HasSuffix(r.URL.Path, "/status") {
			return lost
		}
		return none
	})
	// When the source returns, no object needs a write, and the status is again the last whose reply arrived.
	source := id{"ConfigMap", s.template.home, "source"}
	require.NoError(t, deleteObject(ctx, source))
	for _, at := range s.instanceIDs()[1:] {
		framework.Eventually(t, func() error {
			live := at.stub()
			err := framework.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(live), live)
			if err == nil && s.isDeployed(at, live) {
				return fmt.Errorf("%s does not say that its source is gone", at)
			}
			return err
		})
	}
	require.NoError(t, apply(ctx, "", source.manifest(map[string]string{"text": s.source})))
	require.NoError(t, s.awaitInvariants(ctx))
}
