package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

// Every check that nothing happened rests on Settle. Each step here causes work that a reconcile of normal
// priority overtakes, and looks at the result right after Settle, with no wait of its own.
func TestSettleWaitsForWorkThatItsBarrierOvertakes(t *testing.T) {
	const instances, objectsEach = 40, 5
	ns := framework.Serial(t)
	body := func(value string) string {
		return fmt.Sprintf("{{ range %d }}\n%s{{ end }}", objectsEach, framework.ConfigMap("'{{ $.instance.name }}-{{ . }}'", value))
	}
	countWith := func(value string) (count int) {
		var list corev1.ConfigMapList
		require.NoError(t, framework.Cluster.Client.List(t.Context(), &list, client.InNamespace(ns.Name)))
		for _, configMap := range list.Items {
			if configMap.Data["key"] == value {
				count++
			}
		}
		return count
	}
	ns.Publish(framework.Revert, body("first"))
	fleet := ns.InstantiateFleet(instances)
	for _, app := range fleet {
		app.Ready()
	}

	ns.Publish(framework.Revert, body("second"))
	ns.Settle()
	assert.Equal(t, instances*objectsEach, countWith("second"), "an edit of a Template is enqueued at bulk priority")

	ns.StopManager()
	ns.Publish(framework.Revert, body("third"))
	// On a busy machine, the slow render below would exceed the suite's limit.
	ns.StartManager("--render-timeout=" + framework.Timeout.String())
	ns.Settle()
	assert.Equal(t, instances*objectsEach, countWith("third"), "the first list after a restart is enqueued at low priority")

	slow := framework.NewNamespace(t)
	slow.Deploy(framework.Revert, framework.ConfigMap("web", "first"))
	slow.Publish(framework.Revert, `{{ if eq .instance.name "app" }}{{ range 10000000 }}{{ end }}{{ end }}`+"\n"+framework.ConfigMap("web", "second"))
	slow.Settle()
	assert.Equal(t, "second", slow.ConfigMap("web").Field(".data.key"), "a reconcile that waits for a render is in no queue")
}
