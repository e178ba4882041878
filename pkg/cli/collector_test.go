package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyASmallHeapMayGrowByMoreThanItsShare(t *testing.T) {
	for live, want := range map[uint64]int{0: 500, 10 << 20: 200, 20 << 20: 100, 40 << 20: 60, 4 << 30: 60} {
		assert.Equal(t, want, percentFor(live), live)
	}
}
