package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAggregatedClusterRoleKeepsItsRules(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("rbac.authorization.k8s.io", "clusterroles")
	ns.Grant("rbac.authorization.k8s.io", "clusterroles", "escalate")
	ns.Apply(framework.Manifest("ClusterRole", "name: $NS-part, labels: {aggregate-to: $NS}", "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"))
	const aggregated = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {aggregate-to: $NS}}]}\nrules: []"

	app := ns.Deploy(framework.Revert, framework.Manifest("ClusterRole", "name: $NS", aggregated))
	role := ns.Object("ClusterRole", "$NS")
	role.Await(".rules[*].resources[*]", "pods")

	sent := ns.RecordRequests()
	ns.Publish(framework.Revert, framework.Manifest("ClusterRole", "name: $NS, labels: {edition: second}", aggregated))
	app.Ready()
	ns.Settle()
	assert.Equal(t, "pods", role.Field(".rules[*].resources[*]"))
	assert.Len(t, sent().Writes().To("clusterroles"), 1, "no fight with the aggregation controller")
}
