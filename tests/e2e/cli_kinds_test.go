package e2e

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientdiscovery "k8s.io/client-go/discovery"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/tests/framework"
)

func TestRenderKnowsTheBuiltInKindsAsTheServerDoes(t *testing.T) {
	t.Parallel()
	// The groups that other tests leave unavailable give an error beside the list.
	lists, _ := clientdiscovery.NewDiscoveryClientForConfigOrDie(framework.Cluster.Admin).ServerPreferredResources()
	require.NotEmpty(t, lists)
	builtIn := regexp.MustCompile(`^(\w+/|.*\.k8s\.io/|.*\.stakater\.com/)?v\w+$`)
	for _, list := range lists {
		for _, served := range list.APIResources {
			if slices.Contains(served.Verbs, "patch") && builtIn.MatchString(list.GroupVersion) {
				kind, err := discovery.Offline(nil).Find(schema.FromAPIVersionAndKind(list.GroupVersion, served.Kind))
				require.NoError(t, err)
				assert.Equal(t, served.Name, kind.Resource.Resource)
				assert.Equal(t, served.Namespaced, kind.Namespaced, served.Name)
			}
		}
	}
}
