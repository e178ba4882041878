package faults

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

type fault string

const (
	none      fault = ""
	conflict  fault = "409"
	throttled fault = "429"
	broken    fault = "500"
	// lost lets the server do the work, and withholds its answer.
	lost fault = "lost reply"
	// late and cut apply to a piece of a watch.
	late fault = "late watch"
	cut  fault = "cut watch"
)

// A storm is a period in which faults are injected into these shares of the writes, of the reads, and of the pieces of watches.
const (
	writeShare = 0.2
	readShare  = 0.08
	watchShare = 0.04
)

// watchDelay is long enough for a failed reconcile to be tried again on a stale view.
const watchDelay = 600 * time.Millisecond

var errInjected = errors.New("injected by the test's proxy")

// proxy stands between the managers and the API server. It passes everything on unchanged, except during a storm or a script.
type proxy struct {
	// config leads a client through the proxy, with the credentials that it had.
	config  *rest.Config
	forward httputil.ReverseProxy
	watches atomic.Int64
	// script, if set, chooses the fault of each request. It holds a watch back for as long as it says late.
	script atomic.Pointer[func(*http.Request) fault]

	mu sync.Mutex
	// random is nil outside a storm.
	random   *rand.Rand
	injected map[fault]int
	// writes counts by namespace.
	writes map[string]int
	// countdown is the number of writes until reached is closed.
	countdown int
	reached   chan struct{}
}

func newProxy(upstream *rest.Config) (*proxy, error) {
	target, urlErr := url.Parse(upstream.Host)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(upstream))
	if err := errors.Join(urlErr, err); err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &proxy{injected: map[fault]int{}, writes: map[string]int{}, config: rest.CopyConfig(upstream)}
	p.forward = httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ModifyResponse: func(response *http.Response) error {
			if isWatch(response.Request) && response.StatusCode == http.StatusOK {
				response.Body = watchBody{response.Body, p, response.Request}
			}
			return nil
		},
	}
	server := httptest.NewUnstartedServer(p)
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	p.config.Host = server.URL
	p.config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return p, nil
}

// storm starts the faults or, given nil, ends them. It returns the source of randomness that was in use.
func (p *proxy) storm(random *rand.Rand) *rand.Rand {
	p.mu.Lock()
	defer p.mu.Unlock()
	random, p.random = p.random, random
	return random
}

// afterWrites returns a channel that closes when the server has done the nth write from now, whose
// reply is lost.
func (p *proxy) afterWrites(n int) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countdown, p.reached = n, make(chan struct{})
	return p.reached
}

func (p *proxy) writesTo(namespaces ...string) (total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, namespace := range namespaces {
		total += p.writes[namespace]
	}
	return total
}

func (p *proxy) injectedCounts() map[fault]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.injected)
}

func (p *proxy) roll(share float64, faults ...fault) fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.random == nil || p.random.Float64() >= share {
		return none
	}
	drawn := pick(p.random, faults)
	p.injected[drawn]++
	return drawn
}

func (p *proxy) scripted(r *http.Request) fault {
	if script := p.script.Load(); script != nil {
		return (*script)(r)
	}
	return none
}

// countWrite returns the channel to close if this write ends the countdown.
func (p *proxy) countWrite(r *http.Request) chan struct{} {
	_, below, _ := strings.Cut(r.URL.Path, "/namespaces/")
	namespace, _, _ := strings.Cut(below, "/")
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes[namespace]++
	p.countdown--
	if p.countdown == 0 && p.random != nil {
		return p.reached
	}
	return nil
}

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var drawn fault
	if isElection(r) {
		// A storm spares the Lease, since a leader that cannot renew it rightly exits.
		drawn = none
	} else if isWatch(r) {
		p.watches.Add(1)
		defer p.watches.Add(-1)
		drawn = p.roll(readShare, throttled, broken)
	} else if r.Method == http.MethodGet {
		drawn = p.roll(readShare, throttled, broken, lost)
	} else if reached := p.countWrite(r); reached != nil {
		defer close(reached)
		drawn = lost
	} else {
		drawn = p.roll(writeShare, conflict, throttled, broken, lost, lost)
	}
	switch cmp.Or(drawn, p.scripted(r)) {
	case conflict:
		refuse(w, apierrors.NewConflict(schema.GroupResource{}, "", errInjected))
	case throttled:
		// With no Retry-After, client-go hands the refusal to the operator instead of waiting it out.
		refuse(w, apierrors.NewTooManyRequests(errInjected.Error(), 0))
	case broken:
		refuse(w, apierrors.NewInternalError(errInjected))
	case lost:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	default:
		p.forward.ServeHTTP(w, r)
	}
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // The manager may have been killed.
}

// watchBody passes a watch on as it arrives.
type watchBody struct {
	io.ReadCloser
	proxy   *proxy
	request *http.Request
}

func (b watchBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	for b.proxy.scripted(b.request) == late {
		<-time.After(watchDelay / 10)
	}
	switch b.proxy.roll(watchShare, late, late, late, cut) {
	case late:
		<-time.After(watchDelay)
	case cut:
		return 0, errInjected
	}
	return n, err
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
