package discovery

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestAKindThatDiscoveryShowsLateIsFoundAndThenAskingStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fake.FakeDiscovery{Fake: &clienttesting.Fake{}}
		catalog, err := NewCatalog(server)
		require.NoError(t, err)
		go func() { assert.NoError(t, catalog.Start(t.Context())) }()

		catalog.Invalidate()
		time.Sleep(time.Second) // The bubble's clock, so no time passes.
		synctest.Wait()
		server.Resources = []*metav1.APIResourceList{
			{GroupVersion: "example.com/v1", APIResources: []metav1.APIResource{{Name: "widgets", Kind: "Widget"}}},
		}
		synctest.Wait()
		time.Sleep(time.Minute)
		_, found := catalog.ForResource(schema.GroupResource{Group: "example.com", Resource: "widgets"})
		assert.True(t, found)

		server.ClearActions()
		time.Sleep(time.Hour)
		assert.Empty(t, server.Actions())
	})
}
