//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

// awaitReplicas waits until the operator has so many pods, all of them ready, and returns them.
func awaitReplicas(t *testing.T, want int) []corev1.Pod {
	t.Helper()
	kubectl(t, "rollout status deployment/template-operator --timeout=5m -n "+system)
	var pods corev1.PodList
	framework.Eventually(t, func() error {
		err := framework.Cluster.Client.List(t.Context(), &pods, client.InNamespace(system), client.MatchingLabels{"app.kubernetes.io/name": "template-operator"})
		if err == nil && len(pods.Items) != want {
			return fmt.Errorf("the operator has %d pods, not %d", len(pods.Items), want)
		}
		return err
	})
	return pods.Items
}

func assertNoRestarts(t *testing.T) {
	t.Helper()
	for _, pod := range awaitReplicas(t, 2) {
		status := pod.Status.ContainerStatuses[0]
		assert.Zero(t, status.RestartCount, "%s ended with %v", pod.Name, status.LastTerminationState.Terminated)
	}
}

// awaitWebhook waits for a new installation to admit a Template. The node may have yet to learn of its Service.
func awaitWebhook(t *testing.T) {
	t.Helper()
	framework.Eventually(t, framework.Cluster.DryRunExamples)
}

// leader returns the name of the pod that holds the Lease, or "".
func leader(t *testing.T) string {
	t.Helper()
	pod, _, _ := strings.Cut(kubectl(t, "get lease template-operator -o jsonpath={.spec.holderIdentity} -n "+system), "_")
	return pod
}

// awaitNothingLeft waits until nothing outside the tenants' namespaces bears the operator's name.
func awaitNothingLeft(t *testing.T) {
	t.Helper()
	framework.Eventually(t, func() error {
		var left []string
		for name := range strings.FieldsSeq(kubectl(t, "get namespaces,crds,clusterroles,clusterrolebindings,validatingwebhookconfigurations -o name")) {
			if strings.Contains(name, "template-operator") || strings.Contains(name, ".stakater.com") {
				left = append(left, name)
			}
		}
		if len(left) > 0 {
			return fmt.Errorf("the uninstall left %v", left)
		}
		return nil
	})
}

// awaitRestricted waits until the operator's namespace refuses a pod which does not keep to the restricted standard.
func awaitRestricted(t *testing.T) {
	t.Helper()
	framework.Eventually(t, func() error {
		output, _ := framework.Cluster.TryKubectl("", "run", "lax", "--image=lax", "--dry-run=server", "-n", system) // It must fail.
		if !strings.Contains(output, `violates PodSecurity "restricted`) {
			return fmt.Errorf("%s does not enforce restricted: %s", system, output)
		}
		return nil
	})
}
