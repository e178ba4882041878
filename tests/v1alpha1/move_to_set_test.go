package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestALiveClusterTemplateInstanceMovesToASet(t *testing.T) {
	ns := framework.Parallel(t)
	body := framework.ConfigMaps("rail") + framework.Manifest("Secret", "name: login", "stringData: {key: {{ randAlphaNum 24 | quote }} }")
	publish(ns, "resources:\n  gotemplate: |\n"+framework.Indent(framework.Indent(body)))
	teams := []*framework.Namespace{member(ns, "a", framework.Tenant), member(ns, "b", framework.Tenant)}
	old := instantiateInCluster(ns, "sync: true")
	awaitFleet(old, len(teams))
	identities := func() (found []string) {
		for _, team := range teams {
			found = append(found, team.ConfigMap("rail").Field(".metadata.uid"), team.Object("Secret", "login").Field(".metadata.uid} {.data.key"))
		}
		return found
	}
	before := identities()

	old.DeleteWith(metav1.DeletePropagationOrphan)
	old.AwaitGone()
	ns.Publish(framework.StrictMode+framework.SetsOnly+framework.Anywhere+"adopt: true\n", body)
	ns.ApplySet("rails", "").Serves(int32(len(teams)))
	template(ns).Remove()
	ns.Publish(framework.StrictMode+framework.SetsOnly+framework.Anywhere, body)
	for _, team := range teams {
		team.ObjectOf(v2alpha1API, "TemplateInstance", "rails").Await(".status.resolvedTemplateRef.generation} {"+ready+".status", "2 True")
	}

	assert.Equal(t, before, identities())
	tenant := teams[0].Editor("$NS-tenant")
	tenant.AwaitProtected(teams[0].ConfigMap("rail"))
	ns.AssertRefused(tenant.TryDelete(teams[0].ConfigMap("rail")), "ask whoever publishes TemplateInstanceSet $NS/rails")
	tenant.AwaitProtected(teams[0].Instance("rails").Object)
}
