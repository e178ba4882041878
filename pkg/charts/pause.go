package charts

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	// maxPause bounds Retry-After, so that one wrong answer does not keep a chart away for a day.
	maxPause = 15 * time.Minute

	// A download waits out a pause of up to shortPause and repeats its request, within the bounds that Helm
	// has for registries. It does so in its own goroutine.
	minPause   = 200 * time.Millisecond
	shortPause = 3 * time.Second
	maxRepeats = 5
)

// pauseError ends an attempt whose server wants a pause that the download does not wait out.
type pauseError struct {
	status int
	length time.Duration
}

// Error leaves out the length, which differs from one answer to the next.
func (e *pauseError) Error() string {
	return fmt.Sprintf("the server asks for a pause (HTTP %d with Retry-After); wait, since the next attempt follows within %.0f minutes, "+
		"or log in if that gives a higher rate limit", e.status, maxPause.Minutes())
}

// pauseOf returns how long the server behind err wants to be left alone.
func pauseOf(err error) time.Duration {
	var paused *pauseError
	if errors.As(err, &paused) {
		return paused.length
	}
	return 0
}

// withPauses returns a transport that obeys Retry-After.
func withPauses(base http.RoundTripper) http.RoundTripper {
	return &retry.Transport{Base: base, Policy: func() retry.Policy { return pausePolicy{} }}
}

type pausePolicy struct{}

// Retry returns how long to wait before a request is repeated, or a negative duration to pass its outcome on.
func (pausePolicy) Retry(repeats int, response *http.Response, err error) (time.Duration, error) {
	if err != nil {
		return -1, err
	}
	length, found := requestedPause(response)
	switch {
	case !found:
		return -1, nil
	case length <= shortPause && repeats < maxRepeats:
		return max(length, minPause), nil
	}
	return -1, &pauseError{response.StatusCode, length}
}

func isBusy(code int) bool {
	return code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable
}

// requestedPause reads Retry-After, which holds seconds or a date.
func requestedPause(response *http.Response) (length time.Duration, found bool) {
	if !isBusy(response.StatusCode) {
		return 0, false
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxPause), true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The date is by the server's clock, which may differ from ours.
	now, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(until.Sub(now), maxPause), true
}
