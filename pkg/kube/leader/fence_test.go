package leader

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	deadline = 10 * time.Second
	me       = "me"
	settings = "/api/v1/namespaces/shop/configmaps/settings"
)

// lease stands in for the Lease and for the server, since these tests control the clock.
type lease struct {
	resourcelock.Interface
	holder  string
	err     error
	latency time.Duration
}

func (l *lease) Identity() string { return me }

func (l *lease) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &resourcelock.LeaderElectionRecord{HolderIdentity: l.holder}, nil, l.err
}

func (l *lease) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	time.Sleep(l.latency)
	if l.err == nil {
		l.holder = record.HolderIdentity
	}
	return l.err
}

func (l *lease) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: http.NoBody}, nil
}

type rig struct {
	*Fence
	t     *testing.T
	lease *lease
}

func withFence(t *testing.T, test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{NewFence(deadline), t, &lease{}}
		r.Interface = r.lease
		test(t, r)
	})
}

func (r rig) claim(holder string) error {
	return r.Update(r.t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: holder})
}

// send gives up after a second.
func (r rig) send(method, path string) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
	defer cancel()
	response, err := r.Wrap(r.lease).RoundTrip(httptest.NewRequestWithContext(ctx, method, path, nil))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestStandbyIsNotHeldBack(t *testing.T) {
	withFence(t, func(t *testing.T, r rig) {
		r.lease.holder = "another"
		_, _, err := r.Get(t.Context())
		require.NoError(t, err)
		time.Sleep(2 * deadline)
		assert.NoError(t, r.send(http.MethodPut, settings))
		assert.NoError(t, r.claim(me))
	})
}

func TestOnlyWritesWaitPastTheDeadline(t *testing.T) {
	withFence(t, func(t *testing.T, r rig) {
		// The deadline counts from the start of the last renewal that succeeded.
		r.lease.latency = 2 * time.Second
		require.NoError(t, r.claim(me))
		r.lease.err = errors.New("no answer")
		require.Error(t, r.claim(me))
		time.Sleep(deadline - 2*r.lease.latency - time.Nanosecond)
		require.NoError(t, r.send(http.MethodDelete, settings))

		time.Sleep(time.Nanosecond)
		for _, method := range []string{http.MethodDelete, http.MethodPost, http.MethodPut, http.MethodPatch} {
			assert.ErrorIs(t, r.send(method, settings), context.DeadlineExceeded, method)
		}
		assert.NoError(t, r.send(http.MethodGet, settings))
		assert.NoError(t, r.send(http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews"))
		assert.NoError(t, r.send(http.MethodPost, "/apis/authentication.k8s.io/v1/tokenreviews"))
		assert.Error(t, r.send(http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterroles"))
	})
}

func TestWaitingWriteGoesOnOnlyIfNobodyElseHasLed(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile lease
		want      error
	}{
		"the Lease is still ours":   {lease{holder: me}, nil},
		"another holds it":          {lease{holder: "another"}, ErrLost},
		"another has come and gone": {lease{holder: ""}, ErrLost},
		"it was deleted":            {lease{err: apierrors.NewNotFound(schema.GroupResource{}, "")}, ErrLost},
	} {
		t.Run(name, func(t *testing.T) {
			withFence(t, func(t *testing.T, r rig) {
				require.NoError(t, r.claim(me))
				time.Sleep(deadline)
				sent := make(chan error)
				go func() { sent <- r.send(http.MethodDelete, settings) }()
				synctest.Wait()

				r.lease.holder, r.lease.err = c.meanwhile.holder, c.meanwhile.err
				_, _, _ = r.Get(t.Context())
				assert.Equal(t, c.want, r.claim(me))
				assert.Equal(t, c.want, <-sent)
				if c.want != nil {
					assert.Equal(t, ErrLost, r.Start(t.Context()))
					assert.Equal(t, ErrLost, r.claim(""), "a Lease that is not ours is not released either")
					assert.Equal(t, c.meanwhile.holder, r.lease.holder)
				}
			})
		})
	}
}

func TestReleaseEndsTheWrites(t *testing.T) {
	withFence(t, func(t *testing.T, r rig) {
		require.NoError(t, errors.Join(r.claim(me), r.claim("")))
		assert.Empty(t, r.lease.holder)
		assert.Equal(t, ErrLost, r.send(http.MethodPatch, settings))
	})
}
