package v1alpha1

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status"
)

func TestAFleetOfAnySizeHasAStatusThatCanBeStored(t *testing.T) {
	for _, c := range []struct {
		namespaces       int
		receipts, listed bool
	}{{9_000, true, true}, {15_000, false, true}, {20_000, false, false}} {
		members := map[string]member{}
		for i := range c.namespaces {
			members[fmt.Sprintf("%063d", i)] = member{outcome: outcome{status: v1alpha1.Deployed, receipt: fmt.Sprintf("%044d", i)}, namespaceUID: "0123abcd"}
		}
		instance := &v1alpha1.ClusterTemplateInstance{}
		describeMembers(&instance.Status, members)
		fitFleet(instance, &instance.Status)
		assert.Less(t, len(object.Encode(instance)), status.MaxObject+100, c)
		assert.Equal(t, c.receipts, len(instance.Status.Receipts) == c.namespaces, c)
		assert.Equal(t, c.listed, len(instance.Status.DeployedNamespaces) == c.namespaces, c)
	}
}
