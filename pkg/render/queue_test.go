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
	assert.Len(t, q.turns, 3)
	q.push("other", &Job{})
	assert.Equal(t, "other", q.next().owner.name)
}

func TestNoRenderMakesWayForOneThatIsKnownToBeSlow(t *testing.T) {
	const slowChart, quickTemplate = 1, 2
	q := newQueue(4)
	q.push("first", &Job{program: slowChart})
	q.push("first", &Job{program: quickTemplate})
	q.push("second", &Job{program: slowChart})
	q.push("third", &Job{program: quickTemplate})
	slow := q.next()
	slow.since = time.Now().Add(-slowAfter)
	q.done(slow)

	for name, want := range map[string]bool{"first": false, "second": false, "third": true} {
		assert.Equal(t, want, q.deservesRelief(q.byName[name]), name)
	}
}
