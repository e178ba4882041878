package await

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCallersShareARequestUnlessItIsTooOldForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared Shared[string, int64]
		var sent atomic.Int64
		var callers sync.WaitGroup
		expect := func(ctx context.Context, terms Terms, want int64, wantErr error) {
			callers.Go(func() {
				got, err := shared.Do(ctx, "key", terms, func(ctx context.Context) (int64, error) {
					time.Sleep(time.Second)
					return sent.Add(1), ctx.Err()
				})
				assert.Equal(t, want, got)
				assert.Equal(t, wantErr, err)
			})
			time.Sleep(time.Millisecond)
		}
		ctx, cancel := context.WithCancel(t.Context())
		expect(ctx, Terms{}, 0, ErrNoAnswer)
		cancel()
		expect(t.Context(), Terms{}, 1, nil)
		expect(t.Context(), Terms{Since: time.Now()}, 2, nil)
		expect(t.Context(), Terms{Since: time.Now()}, 2, nil)
		callers.Wait()
	})
}
