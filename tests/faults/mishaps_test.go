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

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// These tests stage the sequences of faults that a storm brings about too rarely.

// stage has the proxy follow a script until the returned function is called, or the test ends.
func stage(t *testing.T, script func(*http.Request) fault) (end func()) {
	network.script.Store(&script)
	end = func() { network.script.Store(nil) }
	t.Cleanup(end)
	return end
}

// plainWorld has published a Template of ConfigMaps, and returns the place for its one instance.
func plainWorld(t *testing.T, edit func(*blueprint)) (*world, id) {
	t.Helper()
	w := newWorld(t, 6)
	w.template.parts = map[string]part{"p": {kind: "ConfigMap"}, "q": {kind: "ConfigMap"}, "r": {kind: "ConfigMap"}}
	edit(w.template)
	require.NoError(t, errors.Join(w.publish(t.Context()), w.settle(t.Context())))
	return w, w.places()[0]
}

func awaitCount(t *testing.T, count *atomic.Int64, want int64) {
	t.Helper()
	require.NoError(t, eventually(func() error {
		if got := count.Load(); got < want {
			return fmt.Errorf("%d requests came, not %d", got, want)
		}
		return nil
	}))
}

func TestWriteThatNobodyHeardOfIsUndone(t *testing.T) {
	startManager(t)
	const state = "/namespaces/" + controlplane.OperatorNamespace + "/secrets"
	for _, c := range []struct {
		what, path string
		before     func(*blueprint)
		after      func(*blueprint)
	}{
		{"a rendered object", "/configmaps", func(*blueprint) {}, func(*blueprint) {}},
		{"generated values", state, func(b *blueprint) { b.password = true }, func(*blueprint) {}},
		{"a revision", state, func(*blueprint) {}, func(b *blueprint) { b.staged = true }},
	} {
		t.Run(c.what, func(t *testing.T) {
			ctx := t.Context()
			w, at := plainWorld(t, c.before)
			var writes atomic.Int64
			// The reply is lost, the watch is behind, and status cannot record the attempt.
			end := stage(t, func(r *http.Request) fault {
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
			c.after(w.template)
			require.NoError(t, errors.Join(w.publish(ctx), w.put(ctx, at, member{colour: "red"})))
			awaitCount(t, &writes, 4)

			require.NoError(t, w.end(ctx, false))
			require.NoError(t, eventually(func() error { return errors.Join(gone(ctx, at), gone(ctx, w.template.id)) }))
			end()
			require.NoError(t, w.settle(ctx))
		})
	}
}

func TestEditThatNobodyHeardOfIsRolledBack(t *testing.T) {
	ctx := t.Context()
	startManager(t)
	w, at := plainWorld(t, func(*blueprint) {})
	require.NoError(t, errors.Join(w.put(ctx, at, member{colour: "red"}), w.settle(ctx)))

	var writes atomic.Int64
	end := stage(t, func(r *http.Request) fault {
		if r.Method != http.MethodPatch || !strings.Contains(r.URL.Path, "/configmaps/") {
			return none
		}
		writes.Add(1)
		return lost
	})
	for _, extra := range []bool{true, false} {
		w.template.parts["p"] = part{kind: "ConfigMap", extra: extra}
		require.NoError(t, w.publish(ctx))
		awaitCount(t, &writes, 2)
	}
	end()
	require.NoError(t, w.settle(ctx))
}

func TestHeldObjectThatLostItsLabelIsStillRemoved(t *testing.T) {
	ctx := t.Context()
	m := startManager(t)
	w, at := plainWorld(t, func(*blueprint) {})
	require.NoError(t, errors.Join(w.put(ctx, at, member{}), w.settle(ctx)))

	m.Kill()
	unlabel := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"`+prefix+`instance-uid": null}}}`))
	require.NoError(t, cluster.Client.Patch(ctx, id{"ConfigMap", at.namespace, at.name + "-p"}.stub(), unlabel))
	stage(t, func(r *http.Request) fault {
		if r.URL.Query().Has("dryRun") {
			return broken
		}
		return none
	})
	require.NoError(t, m.start(ctx))
	awaitCondition(t, at, "Applied", "False", "held back")
	require.NoError(t, errors.Join(w.end(ctx, false), w.settle(ctx)))
}
