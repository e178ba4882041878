package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func TestAnInstanceOfAMissingTemplateIsRefused(t *testing.T) {
	s := parallel(t)
	s.awaitWebhooks(true)
	refusal := s.expand(`Template "$NS" does not exist`)
	assert.ErrorContains(t, s.tryApply(header("TemplateInstance", "app")+"spec: {template: $NS}"), refusal)
	assert.ErrorContains(t, s.tryApply(header("ClusterTemplateInstance", "$NS")+"spec: {template: $NS, selector: {}}"), refusal)
	s.publish("")
	assert.ErrorContains(t, s.spread("").tryPatch("spec: {template: absent}"), `Template "absent" does not exist`)
}

func TestATemplateInUseCannotBeDeleted(t *testing.T) {
	s := parallel(t)
	s.awaitWebhooks(true)
	s.publish("")
	s.template().patch("metadata: {labels: {of: $NS}}")
	app, fleet := s.instantiate(""), s.spread("")
	refusal := s.expand(`Template "$NS" is still used by 2 instances: ClusterTemplateInstance $NS, TemplateInstance $NS/app`)
	assert.ErrorContains(t, cluster.Client.Delete(t.Context(), s.template().stub()), refusal)
	assert.ErrorContains(t, cluster.Client.DeleteAllOf(t.Context(), s.template().stub(), client.MatchingLabels{"of": s.name}), refusal)
	app.delete()
	assert.ErrorContains(t, cluster.Client.Delete(t.Context(), s.template().stub()), "1 instance:")
	fleet.delete()
	s.template().delete()
}

func TestANamespaceEditorGetsOnlyTheNamespacedKind(t *testing.T) {
	s := parallel(t)
	s.publish(manifests(configMap("web", "x")))
	// Even bound across the cluster, the role gives nothing of the other two kinds.
	s.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: User, name: $NS}]}`)
	config, err := cluster.User(s.name)
	require.NoError(t, err)
	tenant, err := controlplane.NewClient(config)
	require.NoError(t, err)
	try := func(manifest string) error {
		return controlplane.Apply(t.Context(), tenant, s.name, s.expand(manifest))
	}

	s.eventually(func(c *assert.CollectT) {
		assert.NoError(c, try(header("TemplateInstance", "app")+"spec: {template: $NS}"))
	})
	s.instance("app").deployed()
	assert.ErrorContains(t, try(header("Template", "$NS")), "forbidden")
	assert.ErrorContains(t, try(header("ClusterTemplateInstance", "$NS")+"spec: {template: $NS, selector: {}}"), "forbidden")
}
