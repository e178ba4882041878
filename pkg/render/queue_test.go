package render

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOneTenantLeavesAWorkerFree(t *testing.T) {
	q := newQueue(4)
	for range 50 {
		q.push("greedy", &Job{})
	}
	for q.pick() != nil {
		q.next()
	}
	assert.Len(t, q.running, 3)
	q.push("other", &Job{})
	assert.Equal(t, "other", q.next().owner.name)
}

func TestNoRenderIsPreemptedForOneThatIsKnownToBeSlow(t *testing.T) {
	const slowChart, quickTemplate = 1, 2
	q := newQueue(4)
	q.push("first", &Job{templateHash: slowChart})
	q.push("first", &Job{templateHash: quickTemplate})
	q.push("second", &Job{templateHash: slowChart})
	q.push("third", &Job{templateHash: quickTemplate})
	slow := q.next()
	slow.since = time.Now().Add(-slowAfter)
	q.done(slow)

	for name, want := range map[string]bool{"first": false, "second": false, "third": true} {
		assert.Equal(t, want, q.isStarved(q.byName[name]), name)
	}
}
