package framework

import (
	"fmt"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// CreateUnobserved creates one object, and checks that a user of kstatus, such as Helm or Flux, would wait for
// it. It judges the server's answer, which is from before the operator could look.
func (ns *Namespace) CreateUnobserved(manifest string) Object {
	ns.T.Helper()
	created := &unstructured.Unstructured{}
	require.NoError(ns.T, yaml.Unmarshal([]byte(ns.Expand(manifest)), &created.Object))
	created.SetNamespace(ns.Name)
	require.NoError(ns.T, Cluster.Client.Create(ns.T.Context(), created))
	assert.Equal(ns.T, map[string]any{"observedGeneration": int64(-1)}, created.Object["status"], created.GetKind())
	assert.NoError(ns.T, hasKstatus(created, kstatus.InProgressStatus))
	return ns.ObjectOf(created.GetAPIVersion(), created.GetKind(), created.GetName())
}

// AwaitKstatus waits until the operator has seen the object's generation, and kstatus gives this verdict on it.
func (o Object) AwaitKstatus(want kstatus.Status) {
	o.NS.T.Helper()
	Eventually(o.NS.T, func() error {
		live, err := o.TryGet()
		if err != nil {
			return err
		}
		if observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration"); observed != live.GetGeneration() {
			return o.explain(fmt.Errorf("generation %d is not observed yet", live.GetGeneration()))
		}
		return o.explain(hasKstatus(live, want))
	})
}

func hasKstatus(live *unstructured.Unstructured, want kstatus.Status) error {
	result, err := kstatus.Compute(live)
	if err == nil && result.Status != want {
		return fmt.Errorf("kstatus calls the %s %s, not %s: %s", live.GetKind(), result.Status, want, result.Message)
	}
	return err
}
