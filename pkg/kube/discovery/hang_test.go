package discovery

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/templateoperator/template-operator/pkg/kube/await"
)

var (
	configMap = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	hungKind  = schema.GroupVersionKind{Group: "hung.example.com", Version: "v1", Kind: "Widget"}
	otherKind = schema.GroupVersionKind{Group: "other.example.com", Version: "v1", Kind: "Widget"}
)

// hangingServer serves ConfigMaps, and leaves the requests for one path unanswered.
type hangingServer struct {
	hangs atomic.Value
	held  atomic.Int64
}

func (s *hangingServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.hangs.Load() == r.URL.Path {
		s.held.Add(1)
		defer s.held.Add(-1)
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	body, served := map[string]string{
		"/version": `{}`, "/api": `{"versions": ["v1"]}`, "/apis": `{}`,
		"/api/v1": `{"groupVersion": "v1", "resources": [{"name": "configmaps", "kind": "ConfigMap"}]}`,
	}[r.URL.Path]
	status := http.StatusOK
	if !served {
		status = http.StatusNotFound
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// withHangingPath runs a test in a bubble, whose clock makes the durations exact. Afterwards it checks that the
// request which hangs was sent once, and times out.
func withHangingPath(t *testing.T, path string, test func(*testing.T, *Catalog)) {
	synctest.Test(t, func(t *testing.T) {
		server := &hangingServer{}
		client, err := discovery.NewDiscoveryClientForConfigAndClient(&rest.Config{QPS: -1}, &http.Client{Transport: server})
		require.NoError(t, err)
		catalog, err := NewCatalog(client)
		require.NoError(t, err)
		catalog.LimitWaits()
		server.hangs.Store(path)
		time.Sleep(freshFor)

		test(t, catalog)
		assert.EqualValues(t, 1, server.held.Load())
		time.Sleep(await.RequestTimeout)
		synctest.Wait()
		assert.Zero(t, server.held.Load())
	})
}

func assertFind(ctx context.Context, t *testing.T, catalog *Catalog, gvk schema.GroupVersionKind, want error, after time.Duration) {
	t.Helper()
	started := time.Now()
	_, err := catalog.FindWithin(ctx, gvk)
	assert.ErrorIs(t, err, want, gvk)
	assert.Equal(t, after, time.Since(started), gvk)
}

func TestAnAPIThatHangsHoldsUpOnlyItsOwnKindsAndNotForLong(t *testing.T) {
	withHangingPath(t, "/apis/hung.example.com/v1", func(t *testing.T, catalog *Catalog) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assertFind(ctx, t, catalog, hungKind, await.ErrNoAnswer, time.Second)
		assertFind(t.Context(), t, catalog, configMap, nil, 0)
		assertFind(t.Context(), t, catalog, otherKind, ErrNotServed, 0)
		assertFind(t.Context(), t, catalog, hungKind, await.ErrNoAnswer, patience-time.Second)
		assertFind(t.Context(), t, catalog, hungKind, await.ErrNoAnswer, 0)
	})
}

func TestKindsAreJudgedWhileTheListOfAllHangs(t *testing.T) {
	for _, path := range []string{"/apis", "/version"} {
		withHangingPath(t, path, func(t *testing.T, catalog *Catalog) {
			assertFind(t.Context(), t, catalog, otherKind, ErrNotServed, briefPatience)
			assertFind(t.Context(), t, catalog, otherKind, ErrNotServed, 0)
			assertFind(t.Context(), t, catalog, configMap, nil, 0)
			catalog.OnChange(func() {})
		})
	}
}

func TestASchemaThatHangsIsWaitedForOnce(t *testing.T) {
	withHangingPath(t, "/openapi/v3/api/v1", func(t *testing.T, catalog *Catalog) {
		for _, wait := range []time.Duration{10 * time.Second, 0} {
			started := time.Now()
			_, err := catalog.Schemas().Find(t.Context(), configMap.GroupVersion().WithResource("configmaps"), configMap.Kind)
			assert.ErrorIs(t, err, await.ErrNoAnswer)
			assert.Equal(t, wait, time.Since(started))
		}
	})
}
