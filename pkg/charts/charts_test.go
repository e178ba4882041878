package charts

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

type secret = map[string]string

var (
	anonymous = Credentials{}
	basic     = chartserver.Options{Username: "reader", Password: "hunter2"}
	basicTLS  = chartserver.Options{Username: "reader", Password: "hunter2", TLS: true}
)

func archiveOf(t testing.TB, version string) []byte {
	t.Helper()
	archive, err := chartserver.Pack("app", version, nil)
	require.NoError(t, err)
	return archive
}

func newRepository(t testing.TB, options chartserver.Options, versions ...string) *chartserver.Repository {
	t.Helper()
	repository, err := chartserver.NewRepository(options)
	require.NoError(t, err)
	t.Cleanup(repository.Stop)
	for _, version := range versions {
		repository.Add("app", version, archiveOf(t, version))
	}
	return repository
}

func newRegistry(t *testing.T, options chartserver.Options, versions ...string) *chartserver.Registry {
	t.Helper()
	registry, err := chartserver.NewRegistry(options)
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	for _, version := range versions {
		require.NoError(t, registry.Push(t.Context(), "app", version, archiveOf(t, version)))
	}
	return registry
}

func serve(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func dataOf(values secret) map[string][]byte {
	data := map[string][]byte{}
	for key, value := range values {
		data[key] = []byte(value)
	}
	return data
}

func credentialsOf(t *testing.T, data map[string][]byte) Credentials {
	t.Helper()
	if len(data) == 0 {
		return anonymous
	}
	credentials, err := CredentialsFrom(data)
	require.NoError(t, err)
	return credentials
}

func app(url, version string) Source { return Source{URL: url, Name: "app", Version: version} }

func fetch(t testing.TB, source Source, credentials Credentials) (*Chart, error) {
	return NewFetcher(t.Context(), Options{}).Start(source, credentials).Result()
}

func assertChart(t *testing.T, version string, download *Download) {
	t.Helper()
	chart, err := download.Result()
	require.NoError(t, err)
	archive := archiveOf(t, version)
	assert.Equal(t, &Chart{Archive: archive, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(archive)), Version: version}, chart)
}

func assertFetches(t *testing.T, version string, source Source, credentials Credentials) {
	t.Helper()
	assertChart(t, version, NewFetcher(t.Context(), Options{}).Start(source, credentials))
}

func TestVersionsAreChosenAlikeFromBothSources(t *testing.T) {
	published := []string{"1.0.0", "v1.1.0", "1.2.0+build.7", "1.3.0", "v1.3.0", "1.10.0", "2.0.0-rc.1", "latest"}
	repository, registry := newRepository(t, chartserver.Options{}, published...), newRegistry(t, basicTLS, published...)
	for _, c := range []struct{ reason, wanted, found string }{
		{"an exact version", "1.0.0", "1.0.0"},
		{"a v that the source lacks", "v1.0.0", "1.0.0"},
		{"a v that the source has", "1.1.0", "v1.1.0"},
		{"the spelling as typed wins", "v1.3.0", "v1.3.0"},
		{"a plus, which a tag holds as an underscore", "1.2.0+build.7", "1.2.0+build.7"},
		{"build metadata may be left out", "1.2.0", "1.2.0+build.7"},
		{"a pre-release by name", "2.0.0-rc.1", "2.0.0-rc.1"},
		{"no version is the newest release", "", "1.10.0"},
		{"a range", "<1.2", "v1.1.0"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			assertFetches(t, c.found, app(repository.URL(), c.wanted), anonymous)
			assertFetches(t, c.found, app(registry.URL(), c.wanted), credentialsOf(t, registry.SecretData()))
		})
	}
}

func TestAnIndexsURLs(t *testing.T) {
	archive := archiveOf(t, "1.0.0")
	other, registry := newRepository(t, chartserver.Options{}, "1.0.0"), newRegistry(t, chartserver.Options{}, "1.0.0")
	repository := newRepository(t, basic)
	repository.SetFile("team/files/app.tgz", archive)
	repository.SetFile("app.tgz", archive)
	for reason, listed := range map[string]string{
		"relative":          "files/app.tgz",
		"relative, upwards": "../app.tgz",
		"from the root":     "/app.tgz",
		"absolute":          repository.URL() + "/app.tgz",
		"on another server": other.URL() + "/charts/app-1.0.0.tgz",
		"in a registry":     registry.URL() + "/app:1.0.0",
	} {
		t.Run(reason, func(t *testing.T) {
			repository.SetFile("team/index.yaml", fmt.Appendf(nil, "entries: {app: [{version: 1.0.0, digest: %X, urls: [%q]}]}",
				sha256.Sum256(archive), listed))
			for _, path := range []string{"/team", "/team/"} {
				source := Source{URL: repository.URL() + path, Name: "app", Version: "1.0.0", PlainHTTP: true}
				assertFetches(t, "1.0.0", source, credentialsOf(t, repository.SecretData()))
			}
		})
	}
}

func TestARelativeURLKeepsTheRepositorysQuery(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "sig=1", r.URL.RawQuery)
		if r.URL.Path == "/index.yaml" {
			fmt.Fprint(w, "entries: {app: [{version: 1.0.0, urls: [app.tgz]}]}")
			return
		}
		// Storage services label an archive so, and it must not be unpacked on the way.
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(archiveOf(t, "1.0.0"))
	})
	assertFetches(t, "1.0.0", app(server.URL+"?sig=1", "1.0.0"), anonymous)
}

func TestARegistryWithoutTLSNeedsPlainHTTP(t *testing.T) {
	registry := newRegistry(t, basic, "1.0.0")
	source, credentials := app(registry.URL(), "1.0.0"), credentialsOf(t, registry.SecretData())
	_, err := fetch(t, source, credentials)
	assert.ErrorContains(t, err, "does not speak TLS; use an http:// URL, or plainHTTP: true")
	source.PlainHTTP = true
	assertFetches(t, "1.0.0", source, credentials)
}

// Some APIs describe an asset in JSON unless the request asks for its content.
func TestAnArchiveIsAskedForAsHelmDoes(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch accept := r.Header.Get("Accept"); {
		case r.URL.Path == "/index.yaml":
			assert.Empty(t, accept)
			fmt.Fprint(w, "entries: {app: [{version: 1.0.0, urls: [moved]}]}")
		case accept != "application/gzip,application/octet-stream":
			fmt.Fprint(w, `{"name": "app-1.0.0.tgz"}`)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/assets/1", http.StatusFound)
		default:
			_, _ = w.Write(archiveOf(t, "1.0.0"))
		}
	})
	assertFetches(t, "1.0.0", app(server.URL, "1.0.0"), anonymous)
}
