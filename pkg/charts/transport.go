package charts

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/templateoperator/template-operator/pkg/kube/egress"
)

const maxRedirects = 10

type proxyFunc func(*url.URL) (*url.URL, error)

// transport carries the requests of one attempt and turns their failures into problems.
type transport struct{ base *http.Transport }

func newTransport(ca []byte, proxy proxyFunc) *transport {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != nil {
		// The system's roots stay, since a private repository may redirect to public storage.
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(ca)
		config.RootCAs = roots
	}
	return &transport{&http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:            egress.Dialer().DialContext,
		TLSClientConfig:        config,
		ForceAttemptHTTP2:      true,
		MaxResponseHeaderBytes: mebibyte,
	}}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := checkLiteral(request.URL.Hostname()); err != nil {
		return nil, connectionProblem(request.URL.Host, err)
	}
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "template-operator")
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, connectionProblem(request.URL.Host, err)
	}
	response.Body = body{response.Body}
	return response, nil
}

// checkLiteral covers requests through a proxy, where the dialer sees only the proxy's address.
// A name is then resolved by the proxy, and is for the proxy to judge.
func checkLiteral(host string) error {
	if ip, err := netip.ParseAddr(host); err == nil {
		return egress.Check(ip)
	}
	return nil
}

type body struct{ io.ReadCloser }

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errConnectionLost
	}
	return n, err
}

// checkRedirect is stricter than net/http, which passes credentials on to other ports, other
// schemes and subdomains, and repeats the last URL's query in Referer.
func checkRedirect(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return problemf("the server redirects more than %d times; check the repository URL", maxRedirects)
	}
	request.Header.Del("Referer")
	if sameOrigin(request.URL, via[0].URL) {
		return nil
	}
	request.Header.Del("Authorization")
	if request.Method == http.MethodPost { // Its body is a refresh token.
		return problem("the token service redirects the login to another server; correct the registry's realm")
	}
	return nil
}

// sameOrigin compares scheme, host and port.
func sameOrigin(a, b *url.URL) bool {
	usual := usualPort(a.Scheme)
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), usual) == cmp.Or(b.Port(), usual)
}

func usualPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

// limitedReader returns an error at its limit, where io.LimitedReader would report the end of the content.
type limitedReader struct {
	reader io.Reader
	limit  limit
	read   int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	l.read += int64(n)
	if l.read > l.limit.bytes {
		return 0, l.limit.exceeded
	}
	return n, err
}
