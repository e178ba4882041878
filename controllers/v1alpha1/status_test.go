package v1alpha1

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func TestTheStatusOf5000NamespacesFitsWithFailuresFirst(t *testing.T) {
	for _, c := range []struct {
		nameLength, mappings int
		whole                bool
	}{{20, 2, true}, {63, 20, false}} {
		members := map[string]member{}
		var last string
		for i := range 5000 {
			o := outcome{status: v1alpha1.Deployed, receipt: fmt.Sprintf("%032d", i), secrets: v1alpha1.MappingStates{}}
			for j := range c.mappings {
				o.secrets[fmt.Sprintf("platform/pull-%d", j)] = v1alpha1.MappingState{Status: v1alpha1.Deployed}
			}
			last = fmt.Sprintf("%0*d", c.nameLength, i)
			members[last] = member{outcome: o, namespaceUID: "0123abcd"}
		}
		failure := v1alpha1.MappingStates{"platform/pull": {Status: v1alpha1.Failed, Reason: "it already exists"}}
		members[last] = member{outcome: outcome{status: v1alpha1.Failed, secrets: failure}}

		status := &v1alpha1.ClusterTemplateInstanceStatus{}
		describeMembers(status, members)
		assert.Less(t, len(object.Encode(status)), maxFleetStatus+100)
		assert.Len(t, status.DeployedNamespaces, 5000)
		assert.Equal(t, c.whole, len(status.MappedSecrets) == 5000)
		assert.Equal(t, failure, status.MappedSecrets[last])
	}
}

func TestAReceiptSurvivesItsStoredForm(t *testing.T) {
	for text, want := range map[string]receipt{
		"":                             {jobs: []string{}},
		"d;a b":                        {digest: "d", jobs: []string{"a", "b"}},
		`;;in 3 true r 0 0 true "" 10`: {jobs: []string{}, hooks: hooks.Progress{Inputs: "in", Run: 3, Upgrade: true, Revision: 10, Retry: "r", Complete: true}},
		`;;in 3 true r 2 100 false "it failed; (Deadline)"`: {jobs: []string{}, hooks: hooks.Progress{
			Inputs: "in", Run: 3, Upgrade: true, Retry: "r", Succeeded: 2, StartedAt: &metav1.Time{Time: time.Unix(100, 0)}, Failure: "it failed; (Deadline)",
		}},
	} {
		assert.Equal(t, text, want.String())
		assert.Equal(t, &want, parseReceipt(text))
	}
}
