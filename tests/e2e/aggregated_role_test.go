package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAggregatedClusterRoleKeepsItsRules(t *testing.T) {
	ns := parallel(t)
	ns.grant("rbac.authorization.k8s.io", "clusterroles")
	ns.grant("rbac.authorization.k8s.io", "clusterroles", "escalate")
	ns.apply(manifest("ClusterRole", "name: $NS-part, labels: {aggregate-to: $NS}", "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"))
	const aggregated = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {aggregate-to: $NS}}]}\nrules: []"

	app := ns.deploy(revert, manifest("ClusterRole", "name: $NS", aggregated))
	role := ns.object("ClusterRole", "$NS")
	role.await(".rules[*].resources[*]", "pods")

	sent := ns.record()
	ns.publish(revert, manifest("ClusterRole", "name: $NS, labels: {edition: second}", aggregated))
	app.ready()
	ns.settle()
	assert.Equal(t, "pods", role.field(".rules[*].resources[*]"))
	assert.Len(t, sent().writes().to("clusterroles"), 1, "no fight with the aggregation controller")
}
