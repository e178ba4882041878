package charts

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func fetcherWithClock(t *testing.T, options Options) (*Fetcher, *clocktesting.FakeClock) {
	clock := clocktesting.NewFakeClock(time.Now())
	return newFetcher(t.Context(), options, clock), clock
}

func TestOneDownloadServesAllAndThenNeedsNoNetwork(t *testing.T) {
	repository := newRepository(t, basic, "1.0.0")
	fetcher, clock := fetcherWithClock(t, Options{})
	start := func() *Download {
		return fetcher.Start(app(repository.URL(), "1.0.0"), credentialsOf(t, repository.SecretData()))
	}
	resume := repository.Hang()
	first := start()
	for range 100 {
		assert.Same(t, first, start())
	}
	resume()
	assertChart(t, "1.0.0", first)
	assert.Equal(t, 2, repository.Requests(), "the index and the archive")

	repository.Stop()
	clock.Step(1000 * time.Hour)
	assertChart(t, "1.0.0", start())
}

func TestAPrivateChartIsCachedOnlyForItsCredential(t *testing.T) {
	registry, fetcher := newRegistry(t, basicTLS, "1.0.0"), NewFetcher(t.Context(), Options{})
	source := app(registry.URL(), "1.0.0")
	assertChart(t, "1.0.0", fetcher.Start(source, credentialsOf(t, registry.SecretData())))
	for _, other := range []secret{{}, {"username": "reader", "password": "guess"}} {
		other["ca.crt"] = string(registry.CA())
		_, err := fetcher.Start(source, credentialsOf(t, dataOf(other))).Result()
		assert.ErrorContains(t, err, "HTTP 401")
	}
}

func TestAFailureBacksOffButAFixedSecretDoesNotWait(t *testing.T) {
	repository := newRepository(t, basic, "1.0.0")
	fetcher, clock := fetcherWithClock(t, Options{})
	source, wrong := app(repository.URL(), "1.0.0"), credentialsOf(t, dataOf(secret{"username": "reader", "password": "typo"}))
	for attempt, seconds := range []int{1, 2, 4, 8, 16, 32, 64, 128, 180, 180} {
		clock.Step(maxBackOff)
		download := fetcher.Start(source, wrong)
		_, err := download.Result()
		assert.Equal(t, time.Duration(seconds)*time.Second, RetryAfter(fmt.Errorf("wrapped: %w", err)))
		assert.Same(t, download, fetcher.Start(source, wrong))
		assert.Equal(t, attempt+1, repository.Requests())
	}
	assertChart(t, "1.0.0", fetcher.Start(source, credentialsOf(t, repository.SecretData())))
	assert.Zero(t, RetryAfter(errors.New("another error")))
}

func TestARepositoryThatComesBackIsTriedAgain(t *testing.T) {
	repository := newRepository(t, chartserver.Options{}, "1.0.0")
	fetcher, clock := fetcherWithClock(t, Options{})
	repository.Stop()
	_, err := fetcher.Start(app(repository.URL(), "1.0.0"), anonymous).Result()
	require.Error(t, err)
	require.NoError(t, repository.Start())
	clock.Step(RetryAfter(err))
	assertChart(t, "1.0.0", fetcher.Start(app(repository.URL(), "1.0.0"), anonymous))
}

func TestAHangingRepositoryDelaysOnlyItself(t *testing.T) {
	hanging, healthy := newRepository(t, chartserver.Options{}), newRepository(t, chartserver.Options{}, "1.0.0")
	defer hanging.Hang()()
	ctx, stop := context.WithCancel(t.Context())
	fetcher := NewFetcher(ctx, Options{Timeout: time.Hour})
	var stuck []*Download
	for i := range 50 {
		stuck = append(stuck, fetcher.Start(app(hanging.URL(), fmt.Sprint("1.0.", i)), anonymous))
	}
	require.Eventually(t, func() bool { return hanging.Requests() == 50 }, time.Minute, time.Millisecond)
	assertChart(t, "1.0.0", fetcher.Start(app(healthy.URL(), "1.0.0"), anonymous))
	stop()
	for _, download := range stuck {
		_, err := download.Result()
		assert.ErrorContains(t, err, "the operator is stopping")
	}
}

func TestTheCacheDropsTheChartUsedLongestAgo(t *testing.T) {
	repository := newRepository(t, chartserver.Options{}, "1.0.0", "2.0.0", "3.0.0")
	fetcher, clock := fetcherWithClock(t, Options{CacheBytes: 3 * entryBytes})
	downloads := func(version string) bool {
		before := repository.Requests()
		assertChart(t, version, fetcher.Start(app(repository.URL(), version), anonymous))
		clock.Step(oversizedHold)
		return repository.Requests() > before
	}
	assert.True(t, downloads("1.0.0"))
	assert.True(t, downloads("2.0.0"))
	assert.False(t, downloads("1.0.0"))
	assert.True(t, downloads("3.0.0"))
	assert.False(t, downloads("1.0.0"))
	assert.True(t, downloads("2.0.0"))
}

func TestAChartLargerThanTheCacheReachesThoseWhoWaited(t *testing.T) {
	source := app(newRepository(t, chartserver.Options{}, "1.0.0").URL(), "1.0.0")
	fetcher, _ := fetcherWithClock(t, Options{CacheBytes: 1})
	download := fetcher.Start(source, anonymous)
	<-download.Done()
	assert.Same(t, download, fetcher.Start(source, anonymous))
}

func TestTheNewestVersionIsRefreshedInTheBackground(t *testing.T) {
	repository := newRepository(t, chartserver.Options{}, "1.0.0")
	fetcher, clock := fetcherWithClock(t, Options{Refresh: time.Minute})
	start := func() *Download { return fetcher.Start(app(repository.URL(), ""), anonymous) }
	assertChart(t, "1.0.0", start())
	repository.Add("app", "2.0.0", archiveOf(t, "2.0.0"))
	resume := repository.Hang()
	clock.Step(time.Minute)
	old := start()
	assertChart(t, "1.0.0", old)
	resume()
	require.Eventually(t, func() bool { return start() != old }, time.Minute, time.Millisecond)
	assertChart(t, "2.0.0", start())
}
