package faults

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

func TestStandbyTakesOverFromAKilledLeaderAndRewritesNothing(t *testing.T) {
	ctx := t.Context()
	leader := startManager(t, "--leader-elect")
	// A chart under a rollout, and a Go template. Both have a generated password.
	worlds := []*world{newWorld(t, 5), newWorld(t, 4)}
	namespace := newNamespace(t, "leader")
	awaitCondition(t, launch(t, namespace, "empty", tree{"gotemplate": "# nothing"}), "Ready", "True", "")
	// The standby starts before the worlds, so all that it knows of them comes from its watches.
	standby := startManager(t, "--leader-elect")
	for _, w := range worlds {
		require.NoError(t, w.begin(ctx))
	}
	objects := 0
	for _, w := range worlds {
		require.NoError(t, w.settle(ctx))
		objects += len(w.expected())
	}

	leader.Kill()
	writes := func() int { return network.writesTo(worlds[0].home, worlds[0].guest, worlds[1].home, worlds[1].guest) }
	before := writes()
	// This spares the test most of the wait for the dead leader's Lease.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.OperatorNamespace, Name: "template-operator"}}
	require.NoError(t, cluster.Client.Patch(ctx, lease, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"leaseDurationSeconds": 1}}`))))

	scrap(t, namespace)
	require.NoError(t, eventually(func() error {
		if compared := standby.gauge(t, "template_operator_applies_skipped_total"); int(compared) < objects {
			return fmt.Errorf("the new leader has compared %v of %d objects", compared, objects)
		}
		return nil
	}))
	assert.Equal(t, before, writes())
	for _, w := range worlds {
		require.NoError(t, errors.Join(w.end(ctx, false), w.settle(ctx)))
	}
}
