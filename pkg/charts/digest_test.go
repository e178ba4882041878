package charts

import (
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// pushedAgain returns other bytes for version 1.0.0.
func pushedAgain(t *testing.T) []byte {
	t.Helper()
	archive, err := chartserver.Pack("app", "1.0.0", map[string]string{"values.yaml": "again: true"})
	require.NoError(t, err)
	return archive
}

func pinned(source Source, archive []byte) Source {
	source.Digest = digest.FromBytes(archive).String()
	return source
}

func assertArchive(t *testing.T, want []byte, download *Download) {
	t.Helper()
	chart, err := download.Result()
	require.NoError(t, err)
	assert.Equal(t, want, chart.Archive)
}

func TestReplacedBytesAreServedUntilTheCacheEvictsThem(t *testing.T) {
	repository, first, second := newRepository(t, chartserver.Options{}, "1.0.0"), archiveOf(t, "1.0.0"), pushedAgain(t)
	fetcher, clock := fetcherWithClock(t, Options{CacheBytes: 2 * entryBytes})
	source := app(repository.URL(), "1.0.0")
	assertArchive(t, first, fetcher.Start(source, anonymous))
	repository.Add("app", "1.0.0", second)
	assertArchive(t, second, fetcher.StartAfter(fetcher.Now(), source, anonymous))
	assertArchive(t, first, fetcher.Start(pinned(source, first), anonymous))
	assertArchive(t, second, fetcher.Start(pinned(source, second), anonymous))
	assert.Equal(t, 4, repository.Requests(), "asking by digest downloads nothing more")

	clock.Step(oversizedHold)
	fetcher.mu.Lock()
	fetcher.evict()
	fetcher.mu.Unlock()
	_, err := fetcher.Start(pinned(source, first), anonymous).Result()
	var mismatch *MismatchError
	require.ErrorAs(t, err, &mismatch)
	assert.Equal(t, MismatchError{Wanted: pinned(source, first).Digest, Found: pinned(source, second).Digest}, *mismatch)

	repository.Add("app", "1.0.0", first)
	assertArchive(t, first, fetcher.StartAfter(fetcher.Now(), source, anonymous))
	assertArchive(t, first, fetcher.Start(pinned(source, first), anonymous))
}

func TestADigestOpensNoPrivateChart(t *testing.T) {
	repository, fetcher := newRepository(t, basic, "1.0.0"), NewFetcher(t.Context(), Options{})
	source := app(repository.URL(), "1.0.0")
	assertChart(t, "1.0.0", fetcher.Start(source, credentialsOf(t, repository.SecretData())))
	_, err := fetcher.Start(pinned(source, archiveOf(t, "1.0.0")), anonymous).Result()
	assert.ErrorContains(t, err, "HTTP 401")
}

func TestARegistryServesADigestWhoseTagHasMovedOn(t *testing.T) {
	registry, first := newRegistry(t, chartserver.Options{}, "1.0.0", "2.0.0"), archiveOf(t, "1.0.0")
	fetch := func(version, digest string) *Download {
		return NewFetcher(t.Context(), Options{}).Start(Source{URL: registry.URL(), Name: "app", Version: version, Digest: digest, PlainHTTP: true}, anonymous)
	}
	byTag := attempt{source: Source{URL: registry.URL(), Name: "app", Version: "1.0.0", PlainHTTP: true}, options: DefaultOptions(), proxy: NewFetcher(t.Context(), Options{}).proxy}
	chart, err := byTag.run(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, byTag.manifest)
	assertArchive(t, first, fetch("1.0.0", byTag.manifest))
	require.NoError(t, registry.Push(t.Context(), "app", "1.0.0", pushedAgain(t)))

	for _, digest := range []string{chart.Digest, byTag.manifest} {
		assertArchive(t, first, fetch("v1.0.0", digest))
		_, err := fetch("2.0.0", digest).Result()
		assert.ErrorAs(t, err, new(*MismatchError), "the digest is that of another version")
	}
}

func TestAFetchThatFailsAgainLeavesTheCachedChart(t *testing.T) {
	repository := newRepository(t, chartserver.Options{}, "1.0.0")
	fetcher, clock := fetcherWithClock(t, Options{})
	source := app(repository.URL(), "1.0.0")
	cached := fetcher.Start(source, anonymous)
	assertChart(t, "1.0.0", cached)

	repository.Stop()
	asked := fetcher.Now()
	failed := fetcher.StartAfter(asked, source, anonymous)
	_, err := failed.Result()
	require.Error(t, err)
	assert.Same(t, failed, fetcher.StartAfter(asked, source, anonymous), "it backs off")
	assert.Same(t, cached, fetcher.Start(source, anonymous))

	repository.Add("app", "1.0.0", pushedAgain(t))
	require.NoError(t, repository.Start())
	clock.Step(RetryAfter(err))
	fresh := fetcher.StartAfter(asked, source, anonymous)
	assertArchive(t, pushedAgain(t), fresh)
	assert.Same(t, fresh, fetcher.StartAfter(asked, source, anonymous), "one request is answered once")
	assert.Same(t, fresh, fetcher.Start(source, anonymous))
}
