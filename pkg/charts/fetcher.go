package charts

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/net/http/httpproxy"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	firstBackOff = time.Second
	maxBackOff   = 3 * time.Minute
	// oversizedHold is how long a chart that does not fit the cache is kept for those who waited for it.
	oversizedHold = 30 * time.Second
	// entryBytes is charged for each chart beside its archive, so that tiny ones are bounded too.
	entryBytes = 1 << 10
)

// Fetcher shares downloads and remembers their outcomes. Each download has a goroutine and
// connections of its own, so a slow server delays nobody else.
type Fetcher struct {
	ctx     context.Context
	options Options
	proxy   proxyFunc
	clock   clock.PassiveClock

	mu      sync.Mutex
	entries map[key]*cacheEntry
	// now advances whenever a chart is asked for.
	now Moment
}

// Moment orders what a Fetcher is asked.
type Moment int64

// key includes the credentials, so a private chart is served only to those who could download it.
type key struct {
	source      Source
	credentials [sha256.Size]byte
}

type cacheEntry struct {
	// download is what Start returns. latest is the last one that was launched, which may be meant to replace it.
	download, latest *Download
	lastUse          Moment
	backOff          time.Duration
	// refreshAt is when a chart without an exact version is looked up again; zero while that runs.
	refreshAt time.Time
}

// NewFetcher reads the proxy variables and returns a Fetcher that works until ctx ends.
func NewFetcher(ctx context.Context, options Options) *Fetcher {
	return newFetcher(ctx, options, clock.RealClock{})
}

func newFetcher(ctx context.Context, options Options, now clock.PassiveClock) *Fetcher {
	f := &Fetcher{
		ctx: ctx, options: options.withDefaults(), clock: now,
		proxy: httpproxy.FromEnvironment().ProxyFunc(), entries: map[key]*cacheEntry{},
	}
	go wait.Until(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.evict()
	}, oversizedHold, ctx.Done())
	return f
}

// Start returns the download of a chart without blocking: a running one, a cached chart, a failure
// whose back-off has not ended, or else a new one.
//
// A cached chart without an exact version is returned at once too. Once it is older than
// Options.Refresh it is looked up again in the background, and a later Start returns the newer one.
func (f *Fetcher) Start(source Source, credentials Credentials) *Download {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.use(key{source, credentials.fingerprint})
	switch d := r.download; {
	case d == nil, d.retryDue():
		r.download = f.launch(r, source, credentials)
	case !r.refreshAt.IsZero() && !f.clock.Now().Before(r.refreshAt):
		r.refreshAt = time.Time{}
		f.launch(r, source, credentials)
	}
	return r.download
}

// Now returns the Moment to give to StartAfter.
func (f *Fetcher) Now() Moment {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.now
}

// StartAfter is like Start, but returns only a download that began after a moment. Until that has succeeded, Start
// goes on returning the cached chart. It cuts a back-off short, but not a pause that the server has asked for.
func (f *Fetcher) StartAfter(moment Moment, source Source, credentials Credentials) *Download {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.use(key{source, credentials.fingerprint})
	d := r.latest
	if d == nil || d.retryDue() || (d.started <= moment && (d.running() || pauseOf(d.err) == 0)) {
		d = f.launch(r, source, credentials)
		if r.download == nil || !r.download.succeeded() {
			r.download = d
		}
	}
	return d
}

// use returns an entry, which it makes the most recently used.
func (f *Fetcher) use(k key) *cacheEntry {
	r := f.entries[k]
	if r == nil {
		r = &cacheEntry{}
		f.entries[k] = r
	}
	f.now++
	r.lastUse = f.now
	return r
}

func (f *Fetcher) launch(r *cacheEntry, source Source, credentials Credentials) *Download {
	d := &Download{clock: f.clock, done: make(chan struct{}), started: f.now}
	r.latest = d
	go func() {
		a := attempt{source: source, credentials: credentials, options: f.options, proxy: f.proxy}
		started := time.Now()
		d.chart, d.err = a.run(f.ctx)
		metrics.ChartFetched(time.Since(started), d.err)
		f.finish(r, d, key{source, credentials.fingerprint})
	}()
	return d
}

func (f *Fetcher) finish(r *cacheEntry, d *Download, k key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	log, source := logr.FromContextOrDiscard(f.ctx), k.source
	d.finished = f.clock.Now()
	if d.err == nil {
		r.backOff, d.hold = 0, oversizedHold
		if !r.download.succeeded() || r.download.started < d.started {
			r.download = d
		}
		f.keepByDigest(d, k)
		if cost(d) > f.options.CacheBytes {
			log.Info("A chart does not fit the cache and will be downloaded repeatedly; raise --chart-cache-size",
				"chart", source.Name, "limit", messages.Size(f.options.CacheBytes))
		}
	} else {
		r.backOff = min(max(2*r.backOff, firstBackOff), maxBackOff)
		d.hold = max(r.backOff, pauseOf(d.err))
		if r.download.succeeded() {
			log.Error(d.err, "Could not look for a newer chart; keeping the cached one")
		}
	}
	close(d.done)
	if r.download.succeeded() && !isExact(source.Version) {
		r.refreshAt = d.finished.Add(max(f.options.Refresh, pauseOf(d.err)))
	}
	f.evict()
}

// keepByDigest lets a download serve those who ask for its digest too, even after its version has other bytes.
func (f *Fetcher) keepByDigest(d *Download, k key) {
	if k.source.Digest == "" && isExact(k.source.Version) {
		k.source.Digest = d.chart.Digest
		f.use(k).download = d
	}
}

// evict keeps the most recently used charts that fit the cache, and every outcome that is still held.
func (f *Fetcher) evict() {
	free, kept := f.options.CacheBytes, sets.Set[*Download]{}
	recentFirst := func(a, b key) int { return int(f.entries[b].lastUse - f.entries[a].lastUse) }
	for _, k := range slices.SortedFunc(maps.Keys(f.entries), recentFirst) {
		r := f.entries[k]
		switch d := r.download; {
		case d.running(), kept.Has(d), r.latest != nil && r.latest.running():
		case d.err != nil:
			// A failure outlives its hold, so that the next one backs off further.
			if d.heldFor() < -maxBackOff {
				delete(f.entries, k)
			}
		case cost(d) <= free:
			free -= cost(d)
			kept.Insert(d)
		case d.heldFor() <= 0:
			delete(f.entries, k)
		}
	}
}

func cost(d *Download) int64 { return int64(len(d.chart.Archive)) + entryBytes }
