package await

import (
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// CacheDelay is how long a cache is given to show a write before that is sent again.
const CacheDelay = 5 * time.Second

// LastWrite keeps one object from being written twice for one change, or as fast as another writer undoes it. Its
// versions are the cache's resourceVersions, and "" for an object that the cache lacks.
type LastWrite struct {
	// version is that of the object before the write, and at is zero once the cache has shown another.
	version string
	at      time.Time
	limiter *rate.Limiter
}

// NewLastWrite returns the state of an object that has not been written yet.
func NewLastWrite() *LastWrite {
	return &LastWrite{limiter: rate.NewLimiter(rate.Every(time.Second), 10)}
}

// Sent records a write over this version.
func (w *LastWrite) Sent(version string) { w.version, w.at = version, time.Now() }

// See records the version that the cache has now.
func (w *LastWrite) See(version string) {
	if w.version != version {
		w.at = time.Time{}
	}
}

// Delay returns how long the next write must wait.
func (w *LastWrite) Delay() time.Duration {
	if left := CacheDelay - time.Since(w.at); left > 0 {
		return left
	}
	if !w.limiter.Allow() {
		return time.Second
	}
	return 0
}

// IsOutdated reports whether a write failed because the cache was behind.
func IsOutdated(err error) bool {
	// Without the object's CRD the server answers 404 too, but with no Status in it.
	gone := apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
	return gone || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
