package await

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

func TestAWaitSaysWhatItWaitsForThroughAnyWrapping(t *testing.T) {
	err := errors.Join(errors.New("other"), fmt.Errorf("reading: %w", For(Chart, "chart %s", "web")))
	assert.Equal(t, Chart, CauseOf(err))
	assert.ErrorContains(t, err, "waiting for chart web")
	assert.False(t, Pending(errors.New("waiting for nothing")))
	assert.False(t, Pending(nil))
}

func TestSlowWorkEnqueuesItsCallerOnceItIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done, loop, tries := make(chan struct{}), NewLoop(), 0
		start := time.Now()
		time.AfterFunc(500*time.Millisecond, func() { close(done) })
		require.NoError(t, loop.Run(t.Context(), func() error {
			tries++
			if !Briefly(t.Context(), done, loop.Enqueue) {
				return For(Render, "a render")
			}
			return nil
		}))
		assert.Equal(t, 2, tries)
		assert.Equal(t, 500*time.Millisecond, time.Since(start))
	})
}

func TestResyncsAreSpreadAndComeLast(t *testing.T) {
	delays := sets.Set[time.Duration]{}
	for range 100 {
		delay := Jitter(DefaultResyncInterval)
		assert.InDelta(t, 31.5, delay.Minutes(), 1.5)
		delays.Insert(delay)
	}
	assert.Greater(t, delays.Len(), 50)
	assert.Less(t, PriorityResync, min(PriorityBulk, handler.LowPriority))
}
