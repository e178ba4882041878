package diff

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadOnlySendsNothingThatWrites(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for _, c := range []struct {
		method, path string
		sent         bool
	}{
		{http.MethodGet, "/api/v1/secrets", true},
		{http.MethodPatch, "/api/v1/namespaces/a?dryRun=All", true},
		{http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", true},
		{http.MethodPatch, "/api/v1/namespaces/a", false},
		{http.MethodPost, "/api/v1/namespaces", false},
		{http.MethodPut, "/api/v1/namespaces/a?dryRun=", false},
		{http.MethodDelete, "/api/v1/namespaces/a?dryRun=All", false},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, server.URL+c.path, nil)
		require.NoError(t, err)
		response, err := ReadOnly(server.Client().Transport).RoundTrip(request)
		if assert.Equal(t, c.sent, err == nil, "%s %s", c.method, c.path) && c.sent {
			response.Body.Close()
		}
	}
}
