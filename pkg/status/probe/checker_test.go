package probe

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

const (
	timeout = time.Minute
	tick    = 5 * time.Millisecond
)

var (
	loopback = Hosts{{name: "127.0.0.1"}}
	app      = types.NamespacedName{Namespace: "team", Name: "app"}
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newChecker(t *testing.T, concurrency int) *Checker {
	return New(t.Context(), Options{Hosts: loopback, Concurrency: concurrency, Watches: watch.NewHub(t.Context(), watch.Options{})})
}

func TestOneRequest(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case "/long":
			fmt.Fprint(w, strings.Repeat("x", maxBody-1)+"é and more")
		case "/silent":
			<-r.Context().Done()
		case "/broken":
			panic(http.ErrAbortHandler)
		default:
			fmt.Fprint(w, r.Method, user, password)
		}
	})
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)
	for _, c := range []struct {
		why   string
		check Check
		want  Result
	}{
		{"a GET", Check{URL: url, Body: true}, Result{Status: "200", Body: "GET"}},
		{"a body that nobody reads is left out", Check{URL: url}, Result{Status: "200"}},
		{"credentials in the URL are sent", Check{URL: strings.Replace(url, "//", "//a:b@", 1), Body: true}, Result{Status: "200", Body: "GETab"}},
		{"a redirect is an answer", Check{URL: url + "/moved"}, Result{Status: "302"}},
		{"a body is cut between characters", Check{URL: url + "/long", Body: true}, Result{Status: "200", Body: strings.Repeat("x", maxBody-1)}},
		{"a timeout", Check{URL: url + "/silent", Timeout: 50 * time.Millisecond}, Result{Error: "no answer within 50ms"}},
		{"a dropped connection", Check{URL: url + "/broken"}, Result{Error: "the connection ended without a complete HTTP answer"}},
		{"the wrong scheme", Check{URL: strings.Replace(url, "http", "https", 1)}, Result{Error: "the server does not speak TLS; use http://"}},
		{"an unknown CA", Check{URL: untrusted.URL}, Result{Error: "the server's certificate is not trusted, has expired or is for another name"}},
	} {
		c.want.URL = c.check.URL
		if c.check.Timeout == 0 {
			c.check.Timeout = timeout
		}
		assert.Equal(t, c.want, hostPolicy{hosts: loopback}.get(t.Context(), c.check), c.why)
	}
}

func TestRequestGoesToTheAllowedAddressAndNoProxy(t *testing.T) {
	t.Setenv("HTTP_PROXY", serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "proxy") }))
	service := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) })
	var result Result
	require.NoError(t, exchange(t.Context(), strings.TrimPrefix(service, "http://"), Check{URL: "http://web.invalid/", Body: true}, &result))
	assert.Equal(t, "web.invalid", result.Body)
}

func TestOnlyAChangedResultEnqueuesTheInstance(t *testing.T) {
	var hits, enqueued atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if hits.Add(1) > 3 {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	checker := newChecker(t, 4)
	checks := []Check{{Name: "ping", URL: url, Interval: tick, Timeout: timeout}}
	checker.Set(app, checks, func() { enqueued.Add(1) })
	require.Eventually(t, func() bool { return hits.Load() > 6 }, timeout, tick)
	assert.EqualValues(t, 2, enqueued.Load())

	checker.Set(app, checks, func() {})
	assert.Equal(t, map[string]Result{"ping": {URL: url, Status: "502"}}, checker.Results(app), "an unchanged check keeps its result")
	checker.Forget(app)
	assert.Empty(t, checker.Results(app))
	assert.Empty(t, checker.namespaces)
}

func TestSlowHostsDelayOnlyTheirOwnNamespace(t *testing.T) {
	var hanging atomic.Int32
	slow := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		hanging.Add(1)
		<-r.Context().Done()
		hanging.Add(-1)
	})
	checker := newChecker(t, 8)
	var owners []types.NamespacedName
	for i := range 20 {
		owners = append(owners, types.NamespacedName{Namespace: "slow", Name: fmt.Sprint(i)})
		checker.Set(owners[i], []Check{{Name: "ping", URL: slow, Interval: tick, Timeout: timeout}}, func() {})
	}
	require.Eventually(t, func() bool { return hanging.Load() >= 2 }, timeout, tick)

	checker.Set(app, []Check{{Name: "ping", URL: serve(t, http.NotFound), Interval: time.Hour, Timeout: timeout}}, func() {})
	require.Eventually(t, func() bool { return checker.Results(app)["ping"].Status == "404" }, timeout, tick)
	assert.EqualValues(t, 2, hanging.Load(), "a namespace has a quarter of the requests")

	for _, owner := range owners {
		checker.Forget(owner)
	}
	assert.Eventually(t, func() bool { return hanging.Load() == 0 }, timeout, tick, "a forgotten check hangs up")
}
