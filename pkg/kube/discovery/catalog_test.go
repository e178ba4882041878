package discovery

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// laggingServer answers for a group version at once, and shows it in its list of all kinds only if listed.
type laggingServer struct {
	*fake.FakeDiscovery
	listed bool
	// answer, if set, is the error with which a group version answers.
	answer error
	asked  []string
}

func (s *laggingServer) ServerGroupsAndResourcesWithContext(ctx context.Context) ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	if !s.listed {
		return nil, nil, nil
	}
	return s.FakeDiscovery.ServerGroupsAndResourcesWithContext(ctx)
}

func (s *laggingServer) ServerResourcesForGroupVersionWithContext(ctx context.Context, groupVersion string) (*metav1.APIResourceList, error) {
	s.asked = append(s.asked, groupVersion)
	if s.answer != nil {
		return nil, s.answer
	}
	return s.FakeDiscovery.ServerResourcesForGroupVersionWithContext(ctx, groupVersion)
}

func TestOnlyAFreshAnswerSaysThatAKindIsNotServed(t *testing.T) {
	const notServed = "the cluster does not serve it"
	for _, tc := range []struct {
		reason, apiVersion, kind string
		listed                   bool
		answer                   error
		wantError                string
		wantAsked                bool
	}{
		{reason: "it appeared a moment after the last discovery", apiVersion: "example.com/v1", kind: "Widget", listed: true, wantAsked: true},
		{reason: "the server's list lags behind its API", apiVersion: "example.com/v1", kind: "Widget", wantError: "does not list it yet", wantAsked: true},
		{reason: "its API appeared and does not answer", apiVersion: "example.com/v1", kind: "Widget",
			answer: apierrors.NewServiceUnavailable("starting"), wantError: "its API is unavailable: starting", wantAsked: true},
		{reason: "its group has other kinds", apiVersion: "example.com/v1", kind: "Gadget", listed: true, wantError: notServed, wantAsked: true},
		{reason: "it is only a subresource's kind", apiVersion: "example.com/v1", kind: "Scale", listed: true, wantError: notServed, wantAsked: true},
		{reason: "its group does not exist", apiVersion: "other.example.com/v1", kind: "Widget", listed: true, wantError: notServed, wantAsked: true},
		{reason: "the core group gains no kinds", apiVersion: "v1", kind: "Widget", wantError: notServed},
		{reason: "a malformed group never becomes a path", apiVersion: "../healthz", kind: "Widget", wantError: notServed},
		{reason: "nor does a malformed version", apiVersion: "example.com/..", kind: "Widget", wantError: notServed},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			// The bubble's clock stands still, so the first discovery stays fresh.
			synctest.Test(t, func(t *testing.T) {
				server := &laggingServer{FakeDiscovery: &fake.FakeDiscovery{Fake: &clienttesting.Fake{}}, listed: tc.listed, answer: tc.answer}
				catalog, err := NewCatalog(server)
				require.NoError(t, err)
				server.Resources = []*metav1.APIResourceList{{GroupVersion: "example.com/v1",
					APIResources: []metav1.APIResource{{Name: "widgets", Kind: "Widget"}, {Name: "widgets/scale", Kind: "Scale"}}}}

				kind, err := catalog.Find(schema.FromAPIVersionAndKind(tc.apiVersion, tc.kind))
				assert.Equal(t, tc.wantAsked, len(server.asked) > 0, "asked for %v", server.asked)
				assert.Equal(t, tc.wantError == notServed, errors.Is(err, ErrNotServed), err)
				if tc.wantError != "" {
					require.ErrorContains(t, err, tc.wantError)
					return
				}
				require.NoError(t, err)
				nearest, err := catalog.Nearest(kind.GVK)
				require.NoError(t, err)
				assert.Equal(t, "widgets", nearest.Resource.Resource)
			})
		})
	}
}
