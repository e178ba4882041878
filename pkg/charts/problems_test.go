package charts

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func assertProblem(t *testing.T, want string, options Options, source Source, credentials Credentials) {
	t.Helper()
	_, err := NewFetcher(t.Context(), options).Start(source, credentials).Result()
	require.ErrorContains(t, err, want)
	assert.NotRegexp(t, chartserver.RefusalBody+"|hunter2", err.Error())
	_, again := NewFetcher(t.Context(), options).Start(source, credentials).Result()
	assert.EqualError(t, again, err.Error(), "a message holds still")
}

func TestMessagesTellTheCausesApart(t *testing.T) {
	for name, server := range map[string]interface {
		URL() string
		CA() []byte
		SecretData() map[string][]byte
		Hang() func()
		Stop()
	}{"repository": newRepository(t, basicTLS, "1.0.0-rc.1"), "registry": newRegistry(t, basicTLS, "1.0.0-rc.1")} {
		t.Run(name, func(t *testing.T) {
			source, good, ca := app(server.URL(), "1.0.0-rc.1"), credentialsOf(t, server.SecretData()), string(server.CA())
			wrong := credentialsOf(t, dataOf(secret{"username": "reader", "password": "not-hunter2", "ca.crt": ca}))
			assertProblem(t, `chart "app" version "9.9.9" from `+server.URL()+": "+string(errNoVersion), Options{}, app(server.URL(), "9.9.9"), good)
			assertProblem(t, string(errNoChart), Options{}, Source{URL: server.URL(), Name: "other", Version: "1.0.0"}, good)
			assertProblem(t, string(errNoRelease), Options{}, app(server.URL(), ""), good)
			assertProblem(t, "not a semantic version", Options{}, app(server.URL(), "newest"), good)
			assertProblem(t, "the login was refused (HTTP 401)", Options{}, source, wrong)
			assertProblem(t, "a login is required (HTTP 401)", Options{}, source, credentialsOf(t, dataOf(secret{"ca.crt": ca})))
			assertProblem(t, "is not trusted; put its CA in the Secret under ca.crt", Options{}, source, anonymous)
			assertProblem(t, "limit of 10 bytes; make the chart smaller or raise --max-chart-size", Options{ArchiveBytes: 10}, source, good)
			defer server.Hang()()
			assertProblem(t, "did not finish within the limit of 50ms", Options{Timeout: 50 * time.Millisecond}, source, good)
			server.Stop()
			assertProblem(t, "is unreachable (connection refused)", Options{}, source, good)
		})
	}
	assert.ErrorContains(t, connectionProblem("host", &net.DNSError{}), "host is unreachable (its name does not resolve)")
}

func TestNoMessageEchoesABody(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusOK:                  "check the",
		http.StatusBadRequest:          "the server answered HTTP 400",
		http.StatusForbidden:           "a login is required (HTTP 403)",
		http.StatusNotFound:            "check the",
		http.StatusTooManyRequests:     "limits the rate of requests",
		http.StatusInternalServerError: "the server answered HTTP 500",
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"errors": [{"code": "X", "message": %q}]}`, chartserver.RefusalBody)
		})
		for _, address := range []string{server.URL, strings.Replace(server.URL, "http", "oci", 1)} {
			assertProblem(t, want, Options{}, Source{URL: address, Name: "app", Version: "1.0.0", PlainHTTP: true}, anonymous)
		}
	}
}

func TestABrokenRepository(t *testing.T) {
	listing := func(fields string) string { return "entries: {app: [{version: 1.0.0, " + fields + "}]}" }
	for _, c := range []struct{ reason, index, want string }{
		{"another digest", listing("urls: [charts/app-1.0.0.tgz], digest: abc"), string(errBadDigest)},
		{"no archive", listing("urls: [none.tgz]"), string(errNoArchive)},
		{"a sign-in page for an archive", listing("urls: [page.html]"), "not a chart archive"},
		{"a sign-in page for an index", "<html>" + chartserver.RefusalBody, string(errBadIndex)},
		{"a URL of a file", listing(`urls: ["file:///app.tgz"]`), "a URL that is not http, https or oci"},
		{"an empty repository", "apiVersion: v1\nentries: {}\n", string(errNoChart)},
		{"a large index", strings.Repeat("# padding\n", 1000), "limit of 1000 bytes; remove old versions from it or raise --max-index-size"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			repository := newRepository(t, chartserver.Options{}, "1.0.0")
			repository.SetFile("index.yaml", []byte(c.index))
			repository.SetFile("page.html", []byte(chartserver.RefusalBody))
			assertProblem(t, c.want, Options{IndexBytes: 1000}, app(repository.URL(), "1.0.0"), anonymous)
		})
	}
	for want, handler := range map[string]http.HandlerFunc{
		string(errNoIndex):             http.NotFound,
		"redirects more than 10 times": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) },
		string(errConnectionLost):      func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") },
	} {
		assertProblem(t, want, Options{}, app(serve(t, handler).URL, "1.0.0"), anonymous)
	}
}

func TestARegistrysArchiveIsVerified(t *testing.T) {
	registry := forwardTo(newRegistry(t, chartserver.Options{}, "1.0.0").Host())
	damaging := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/blobs/") {
			_, _ = w.Write(bytes.Repeat([]byte{0x1f}, len(archiveOf(t, "1.0.0"))))
			return
		}
		registry(w, r)
	})
	source := Source{URL: "oci://" + damaging.Listener.Addr().String() + "/charts", Name: "app", Version: "1.0.0", PlainHTTP: true}
	assertProblem(t, string(errBadDigest), Options{}, source, anonymous)
}

func TestABadSourceSendsNoRequest(t *testing.T) {
	registry := newRegistry(t, chartserver.Options{})
	for want, source := range map[string]Source{
		"the repository URL is not valid":      app("ftp://reader:hunter2@"+registry.Host(), "1.0.0"),
		"the chart has no name":                {URL: registry.URL()},
		"use lower case, and no tag or digest": {URL: registry.URL(), Name: "app:1.0.0"},
	} {
		assertProblem(t, want, Options{}, source, anonymous)
	}
	assert.Zero(t, registry.Requests())
}
