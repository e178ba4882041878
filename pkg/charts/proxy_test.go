package charts

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/kube/egress"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// Go never sends loopback addresses to a proxy, so these tests use a reserved name that only their
// own proxy knows, and which it connects to a server on loopback.
const behindProxy = "charts.invalid"

func setProxy(t *testing.T, variable, address string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	t.Setenv(variable, address)
}

func TestHTTPProxyIsHonoured(t *testing.T) {
	repository, registry := newRepository(t, basic, "1.0.0"), newRegistry(t, basic, "1.0.0")
	for scheme, host := range map[string]string{"http": repository.Host(), "oci": registry.Host()} {
		setProxy(t, "HTTP_PROXY", serve(t, forwardTo(host)).URL)
		source := Source{URL: scheme + "://" + behindProxy, Name: "app", Version: "1.0.0", PlainHTTP: true}
		if scheme == "oci" {
			source.URL += "/charts"
		}
		assertFetches(t, "1.0.0", source, credentialsOf(t, repository.SecretData()))
	}
}

func TestHTTPSProxyIsHonoured(t *testing.T) {
	repository := newRepository(t, chartserver.Options{TLS: true}, "1.0.0")
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "CONNECT "+behindProxy+":443", r.Method+" "+r.Host)
		server, err := (&net.Dialer{}).DialContext(r.Context(), "tcp", repository.Host())
		if !assert.NoError(t, err) {
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	})
	setProxy(t, "HTTPS_PROXY", proxy.URL)
	source, credentials := app("https://"+behindProxy, "1.0.0"), credentialsOf(t, repository.SecretData())
	_, err := fetch(t, source, credentials)
	assert.ErrorContains(t, err, "because it is for another name", "the tunnel reaches the server, whose certificate is still checked")

	proxy.Close()
	_, err = fetch(t, source, credentials)
	assert.ErrorContains(t, err, "the proxy for "+behindProxy+" is unreachable (connection refused)")
}

func TestNoProxyIsHonoured(t *testing.T) {
	setProxy(t, "HTTP_PROXY", "http://proxy.invalid")
	t.Setenv("NO_PROXY", behindProxy)
	choose := NewFetcher(t.Context(), Options{}).proxy
	for host, proxied := range map[string]bool{behindProxy: false, "other.invalid": true} {
		proxy, err := choose(&url.URL{Scheme: "http", Host: host})
		require.NoError(t, err)
		assert.Equal(t, proxied, proxy != nil, host)
	}
}

// The check is called as a function: nothing here opens a socket.
func TestALinkLocalLiteralIsNotHandedToAProxy(t *testing.T) {
	for _, host := range []string{"169.254.1.1", "fe80::1"} {
		err := checkLiteral(host)
		assert.ErrorIs(t, err, egress.ErrRefused)
		assert.ErrorContains(t, connectionProblem(host, err), "link-local")
	}
	assert.NoError(t, checkLiteral("10.0.0.1"))
	assert.NoError(t, checkLiteral(behindProxy))
}
