package faults

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestEditStartsTheBackoffAgain(t *testing.T) {
	// Without a new start, so many failures in a row would leave a minute between retries, which no wait has time for.
	const edits, retries = 10, 3
	ctx, m := t.Context(), framework.Cluster.RunManager(t)
	v2, v2Instance := plainScenario(t, func(b *templateModel) { b.flaw = refusedDrop })
	v1 := newV1alpha1Scenario(t, 0)
	v1.template.flaw = refusedDrop
	require.NoError(t, errors.Join(v2.applyInstance(ctx, v2Instance, instanceModel{colour: "red"}), v1.publish(ctx), v1.applyInstance(ctx, v1.instanceIDs()[0])))

	awaitFailures := func(more float64, cause func()) {
		count := func() (of [2]float64) {
			metrics, err := m.Metrics()
			require.NoError(t, err)
			for i, controller := range []string{"templateinstance", "v1alpha1-templateinstance"} {
				of[i] = metrics.Sum("template_operator_failures_total", `controller="`+controller+`"`)
			}
			return of
		}
		before := count()
		cause()
		framework.Eventually(t, func() error {
			if now := count(); now[0] < before[0]+more || now[1] < before[1]+more {
				return fmt.Errorf("the failures of the two APIs went from %v to %v", before, now)
			}
			return nil
		})
	}
	for i := range edits {
		awaitFailures(1, func() {
			v2.template.parts["p"] = part{kind: "ConfigMap", text: fmt.Sprint(i)}
			require.NoError(t, errors.Join(v2.publish(ctx), v1.publish(ctx)))
		})
	}
	awaitFailures(retries, func() {})

	require.NoError(t, errors.Join(v2.end(ctx, false), v1.remove(ctx, v1.instanceIDs()[0]), v1.remove(ctx, v1.template.id)))
	require.NoError(t, v2.awaitInvariants(ctx))
}
