package feedback

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const outsider = ""

// world plays instances that each read one source from each of their writers.
type world struct {
	Graph
	now time.Time
	// queued is how long a change waits for its reconcile.
	queued  time.Duration
	reads   map[string][]string
	outputs map[string]int
	specs   map[string]int
}

func newWorld(reads map[string][]string) *world {
	return &world{now: time.Unix(1e9, 0), reads: reads, outputs: map[string]int{}, specs: map[string]int{}}
}

func reading(writer string, value int) Reading {
	r := NewReading([]byte(strconv.Itoa(value)))
	r.Add(Key{Name: writer}, strconv.Itoa(value))
	return r
}

func (w *world) observe(name string, noticed time.Time) time.Duration {
	w.now = w.now.Add(w.queued + time.Millisecond)
	inputs := Inputs{Specs: reading(outsider, w.specs[name])}
	for _, writer := range w.reads[name] {
		inputs.Sources = append(inputs.Sources, reading(writer, w.outputs[writer]))
	}
	return w.Observe(Key{Name: name}, inputs, noticed, w.now)
}

// change has an instance wait as it is told, and then change its output.
func (w *world) change(name string) (waited time.Duration, loop *Loop) {
	noticed := w.now
	if waited = w.observe(name, noticed); waited > 0 {
		w.now = w.now.Add(waited)
		w.observe(name, noticed)
	}
	w.outputs[name]++
	return waited.Round(time.Second), w.Conclude(Key{Name: name}, w.now)
}

// rest has an instance reconcile and leave its output alone.
func (w *world) rest(name string) *Loop {
	w.observe(name, w.now)
	return w.Conclude(Key{Name: name}, w.now)
}

func (w *world) spin(names ...string) {
	for range 2 * FreeLaps {
		for _, name := range names {
			w.change(name)
		}
	}
}

func TestDelayStartsAfterTheFreeLapsAndDoubles(t *testing.T) {
	w := newWorld(map[string][]string{"a": {"a"}})
	for range FreeLaps {
		waited, loop := w.change("a")
		require.Zero(t, waited)
		require.Nil(t, loop)
	}
	for _, seconds := range []int{0, 1, 2, 4, 8, 16, 30, 30} {
		waited, loop := w.change("a")
		assert.Equal(t, time.Duration(seconds)*time.Second, waited)
		require.NotNil(t, loop)
		assert.Equal(t, "a", loop.Through.Name)
	}
}

func TestEveryMemberOfARingIsSlowedAndNoOnlooker(t *testing.T) {
	for _, queued := range []time.Duration{0, time.Minute} {
		const size = 50
		w, names := newWorld(map[string][]string{"onlooker": {"49"}}), []string{}
		for i := range size {
			names = append(names, fmt.Sprint(i))
			w.reads[names[i]] = []string{fmt.Sprint((i + size - 1) % size)}
		}
		w.queued = queued
		w.spin(names...)
		for _, name := range names {
			_, loop := w.change(name)
			assert.NotNil(t, loop, "%s, after %s in the queue", name, queued)
		}
		for range 2 * FreeLaps {
			w.change("49")
			waited, loop := w.change("onlooker")
			require.Zero(t, waited)
			require.Nil(t, loop)
		}
	}
}

func TestWhatIsNoLoopIsNeverSlowed(t *testing.T) {
	for name, c := range map[string]struct {
		reads map[string][]string
		// round lists who changes, in order.
		round []string
		pause time.Duration
	}{
		"a source that keeps changing":    {reads: map[string][]string{"a": {outsider}}, round: []string{outsider, "a"}},
		"a chain":                         {reads: map[string][]string{"a": {outsider}, "b": {"a"}, "c": {"a", "b"}}, round: []string{outsider, "a", "c", "b", "c"}},
		"an echo that meets a new change": {reads: map[string][]string{"a": {outsider, "a"}}, round: []string{outsider, "a"}},
		"its own object, edited by hand":  {reads: map[string][]string{"a": {"a"}}, round: []string{"a"}, pause: echoWithin + time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(c.reads)
			for range 5 * FreeLaps {
				w.now = w.now.Add(c.pause)
				for _, name := range c.round {
					if name == outsider {
						w.outputs[name]++
						continue
					}
					waited, loop := w.change(name)
					require.Zero(t, waited)
					require.Nil(t, loop)
				}
			}
		})
	}
}

func TestOutsideChangePassesAndLeavesTheLoopSlowed(t *testing.T) {
	w := newWorld(map[string][]string{"a": {"a", outsider}})
	w.spin("a")
	w.outputs[outsider]++
	waited, loop := w.change("a")
	assert.Zero(t, waited)
	assert.NotNil(t, loop)
	waited, _ = w.change("a")
	assert.Equal(t, MaxDelay, waited)
}

func TestLoopIsOver(t *testing.T) {
	for name, end := range map[string]func(*world){
		"when a member is edited":  func(w *world) { w.specs["b"]++; w.reads["b"] = nil; w.rest("b") },
		"when a member is deleted": func(w *world) { w.Forget(Key{Name: "b"}) },
		"when it comes to rest":    func(w *world) { w.now = w.rest("a").RestsAt },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(map[string][]string{"a": {"b"}, "b": {"a"}})
			w.spin("b", "a")
			require.NotNil(t, w.rest("a"))
			end(w)
			assert.Nil(t, w.rest("a"))
		})
	}
}

func TestParentRelaysOnlyAnswersToItsLastChange(t *testing.T) {
	w := newWorld(map[string][]string{"parent": {outsider}, "child": {"parent"}})
	relay := func() { w.Relay(Key{Name: "parent"}, []Key{{Name: "child"}}, w.now) }
	for range 2 * FreeLaps {
		w.outputs[outsider]++
		w.change("parent")
		relay()
		_, loop := w.change("child")
		require.Nil(t, loop)
	}
	for range 2 * FreeLaps {
		relay()
		w.outputs["parent"]++
		w.change("child")
	}
	assert.NotNil(t, w.rest("child"))
}
