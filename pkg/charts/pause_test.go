package charts

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// busyServer stands before a chart server. It refuses requests whose path contains path, as long as refusals is positive.
type busyServer struct {
	path       string
	status     int
	retryAfter string
	refusals   atomic.Int64
	refused    atomic.Int64
}

// serverDate is far from the operator's time, to show that the difference does not matter.
const serverDate = "Mon, 01 Jan 2001 00:00:00 GMT"

func (b *busyServer) start(t *testing.T, scheme string, refusals int64) Source {
	b.refusals.Store(refusals)
	host, path := newRepository(t, chartserver.Options{}, "1.0.0").Host(), ""
	if scheme == "oci" {
		host, path = newRegistry(t, chartserver.Options{}, "1.0.0").Host(), "/charts"
	}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, b.path) || b.refusals.Add(-1) < 0 {
			forwardTo(host)(w, r)
			return
		}
		b.refused.Add(1)
		w.Header().Set("Date", serverDate)
		w.Header().Set("Retry-After", b.retryAfter)
		http.Error(w, chartserver.RefusalBody, b.status)
	})
	return Source{URL: scheme + "://" + server.Listener.Addr().String() + path, Name: "app", PlainHTTP: true}
}

func TestRetryAfterHoldsBackTheNextAttempt(t *testing.T) {
	for path, scheme := range map[string]string{"index.yaml": "http", ".tgz": "http", "/tags/": "oci", "/manifests/": "oci", "/blobs/": "oci"} {
		for status, retryAfter := range map[int]string{http.StatusTooManyRequests: "600", http.StatusServiceUnavailable: "Mon, 01 Jan 2001 00:10:00 GMT"} {
			t.Run(fmt.Sprint(path, status), func(t *testing.T) {
				source := (&busyServer{path: path, status: status, retryAfter: retryAfter}).start(t, scheme, 1)
				fetcher, clock := fetcherWithClock(t, Options{})
				download := fetcher.Start(source, anonymous)
				_, err := download.Result()
				require.ErrorContains(t, err, fmt.Sprintf("asks for a pause (HTTP %d", status))
				assert.Equal(t, 10*time.Minute, RetryAfter(err))

				clock.Step(10*time.Minute - time.Second)
				assert.Same(t, download, fetcher.Start(source, anonymous))
				clock.Step(time.Second)
				assertChart(t, "1.0.0", fetcher.Start(source, anonymous))
			})
		}
	}
}

func TestThePauseThatAnAnswerGives(t *testing.T) {
	for _, c := range []struct {
		reason, retryAfter string
		status             int
		want               time.Duration
	}{
		{"a day is cut to the bound", "86400", http.StatusTooManyRequests, 15 * time.Minute},
		{"so is a number beyond 64 bits", "99999999999999999999999", http.StatusTooManyRequests, 15 * time.Minute},
		{"so is a distant date", "Fri, 31 Dec 9999 23:59:59 GMT", http.StatusServiceUnavailable, 15 * time.Minute},
		{"an obsolete form of date", "Monday, 01-Jan-01 00:01:00 GMT", http.StatusServiceUnavailable, time.Minute},
		{"no value", "", http.StatusTooManyRequests, firstBackOff},
		{"a negative value", "-5", http.StatusTooManyRequests, firstBackOff},
		{"a word", "soon", http.StatusTooManyRequests, firstBackOff},
		{"another status", "600", http.StatusInternalServerError, firstBackOff},
	} {
		busy := &busyServer{status: c.status, retryAfter: c.retryAfter}
		fetcher, _ := fetcherWithClock(t, Options{})
		_, err := fetcher.Start(busy.start(t, "http", 100), anonymous).Result()
		assert.Equal(t, c.want, RetryAfter(err), c.reason)
		assert.EqualValues(t, 1, busy.refused.Load(), c.reason)
	}
}

func TestAShortPauseIsPartOfTheDownload(t *testing.T) {
	for scheme, retryAfter := range map[string]string{"oci": "1", "http": "Sun, 31 Dec 2000 00:00:00 GMT"} {
		busy := &busyServer{status: http.StatusTooManyRequests, retryAfter: retryAfter}
		assertFetches(t, "1.0.0", busy.start(t, scheme, 1), anonymous)
	}
	endless := &busyServer{status: http.StatusServiceUnavailable, retryAfter: "0"}
	_, err := fetch(t, endless.start(t, "oci", 100), anonymous)
	require.ErrorContains(t, err, "asks for a pause")
	assert.EqualValues(t, 6, endless.refused.Load(), "the request and five repeats")
}

func TestAPauseOutlastsTheBackOffAndTheRefresh(t *testing.T) {
	busy := &busyServer{status: http.StatusTooManyRequests, retryAfter: "600"}
	source := busy.start(t, "http", 1)
	fetcher, clock := fetcherWithClock(t, Options{Refresh: time.Minute})
	uncollected := fetcher.Start(source, anonymous)
	<-uncollected.Done()
	clock.Step(maxBackOff)
	assert.Same(t, uncollected, fetcher.Start(source, anonymous))
	clock.Step(10 * time.Minute)
	assertChart(t, "1.0.0", fetcher.Start(source, anonymous))

	busy.refusals.Store(1)
	clock.Step(time.Minute)
	assertChart(t, "1.0.0", fetcher.Start(source, anonymous))
	var next time.Time
	require.Eventually(t, func() bool {
		fetcher.mu.Lock()
		defer fetcher.mu.Unlock()
		next = fetcher.entries[key{source: source}].refreshAt
		return !next.IsZero()
	}, time.Minute, time.Millisecond)
	assert.Equal(t, 10*time.Minute, next.Sub(clock.Now()))
}

func TestARefusedListOfTagsIsNotAMissingVersion(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusTooManyRequests: "limits the rate", http.StatusServiceUnavailable: "HTTP 503", http.StatusForbidden: "no such chart or version",
	} {
		source := (&busyServer{path: "/tags/", status: status}).start(t, "oci", 100)
		source.Version = "2.0.0"
		assertProblem(t, want, Options{}, source, anonymous)
	}
}
