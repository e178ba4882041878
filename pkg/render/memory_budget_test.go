package render

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// budgetTest is a pool with a memory budget of 100 MiB, in a synctest bubble.
type budgetTest struct {
	*Pool
	mu    sync.Mutex
	names []string
}

func testBudget(t *testing.T, test func(*testing.T, *budgetTest)) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(PoolOptions{Limits: Limits{MemoryBytes: 100 * mebibyte}})
		defer pool.Close()
		test(t, &budgetTest{Pool: pool})
	})
}

func (b *budgetTest) reserve(name string, mebibytes int64) (release func()) {
	defer synctest.Wait()
	enqueue := func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.names = append(b.names, name)
	}
	return b.Reserve(name, enqueue, &Result{weight: mebibytes * mebibyte})
}

// enqueued returns, sorted, the requesters that were enqueued since the last call.
func (b *budgetTest) enqueued() []string {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	names := slices.Sorted(slices.Values(b.names))
	b.names = nil
	return names
}

func TestLargeResultsTakeTurnsAndSmallOnesNeverWait(t *testing.T) {
	testBudget(t, func(t *testing.T, b *budgetTest) {
		release := b.reserve("first", 40)
		require.NotNil(t, release)
		assert.NotNil(t, b.reserve("small", 8))
		assert.Nil(t, b.reserve("larger than the budget", 500))
		for _, name := range []string{"a", "b", "c", "a"} {
			assert.Nil(t, b.reserve(name, 40), "%s would fit, but it is not its turn", name)
		}
		assert.Empty(t, b.enqueued())

		release()
		assert.Equal(t, []string{"larger than the budget"}, b.enqueued())
		release = b.reserve("larger than the budget", 500)
		require.NotNil(t, release)
		release()
		assert.Equal(t, []string{"a", "b"}, b.enqueued(), "as many as fit")

		require.NotNil(t, b.reserve("b", 40))
		b.Withdraw("a")
		assert.Equal(t, []string{"c"}, b.enqueued(), "a turn that is not taken goes to the next")
	})
}

func TestAShareThatIsNeverCollectedGoesToTheNextWaiter(t *testing.T) {
	testBudget(t, func(t *testing.T, b *budgetTest) {
		release := b.reserve("first", 100)
		require.Nil(t, b.reserve("absent", 100))
		require.Nil(t, b.reserve("next", 100))
		release()
		require.Equal(t, []string{"absent"}, b.enqueued())

		time.Sleep(claimTimeout - time.Second)
		assert.Empty(t, b.enqueued(), "the share is kept for a while")
		time.Sleep(time.Second)
		assert.Equal(t, []string{"next"}, b.enqueued())
		release = b.reserve("next", 100)
		require.NotNil(t, release)

		assert.Nil(t, b.reserve("absent", 100), "a late requester waits again")
		time.Sleep(2 * claimTimeout)
		assert.Empty(t, b.enqueued(), "a share that is in use does not expire")
		release()
		assert.Equal(t, []string{"absent"}, b.enqueued())
	})
}

func TestAWithdrawnWaiterHoldsNobodyUp(t *testing.T) {
	testBudget(t, func(t *testing.T, b *budgetTest) {
		require.NotNil(t, b.reserve("first", 40))
		require.Nil(t, b.reserve("large", 100))
		require.Nil(t, b.reserve("next", 40))
		b.Withdraw("large")
		assert.Equal(t, []string{"next"}, b.enqueued())
	})
}

func TestAShareIsFreedOnceAndOnlyByItsRelease(t *testing.T) {
	testBudget(t, func(t *testing.T, b *budgetTest) {
		release := b.reserve("first", 60)
		require.Nil(t, b.reserve("a", 60))
		require.Nil(t, b.reserve("b", 60))
		b.Withdraw("first")
		assert.Empty(t, b.enqueued(), "the result is still in use")
		release()
		release()
		assert.Equal(t, []string{"a"}, b.enqueued())
	})
}

func TestAResultThatGrewNeedsALargerShare(t *testing.T) {
	testBudget(t, func(t *testing.T, b *budgetTest) {
		releaseFirst, releaseSecond := b.reserve("first", 50), b.reserve("second", 50)
		require.Nil(t, b.reserve("growing", 40))
		releaseFirst()
		require.Equal(t, []string{"growing"}, b.enqueued())
		assert.Nil(t, b.reserve("growing", 100), "the share that it was granted is too small")
		releaseSecond()
		assert.Equal(t, []string{"growing"}, b.enqueued())
		assert.NotNil(t, b.reserve("growing", 90), "a result that shrank fits its share")
	})
}
