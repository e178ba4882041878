// Package feedback finds the instances whose own changes keep coming back to them through their sources, and
// says how long each must wait before it takes the next.
//
// It goes by cause and not by rate. Each instance remembers which instances wrote what it last saw change. A
// change from which those links lead back to its reader has made a lap. A chain has no laps however long it
// is, and neither has a source that somebody else changes, however often.
package feedback

import (
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// FreeLaps is how many laps in a row a loop has to come to rest.
	FreeLaps = 20
	// MaxDelay is the longest that a change is held back. The delay starts at a second, and doubles with each lap.
	MaxDelay = 30 * time.Second
	// echoWithin is how soon after an instance's change one of its objects must change to count as the effect.
	// Anything later is taken for somebody else's edit.
	echoWithin = 5 * time.Second
)

// Key names an instance. As a writer, the zero Key stands for everybody else.
type Key = types.NamespacedName

// Graph holds the causes of the instances' last changes. The zero value is ready, and safe for concurrent use.
type Graph struct {
	mu    sync.Mutex
	nodes map[Key]*node
}

type node struct {
	seen Inputs
	// causes holds the writers of what last changed. The instance took that in at takenAt, and passed it on at changedAt.
	causes             sets.Set[Key]
	takenAt, changedAt time.Time
	// changing says that a change has been taken and not concluded yet, and lapping that it has made a lap.
	changing, lapping bool

	laps     int
	lappedAt time.Time
}

func (n *node) delay() time.Duration {
	return min(time.Second<<min(max(n.laps-FreeLaps, 0), 5), MaxDelay)
}

// restsAt is when a loop without a further lap is over. Another member may be a lap ahead, and wait twice as long.
func (n *node) restsAt() time.Time { return n.lappedAt.Add(2*n.delay() + echoWithin) }

func (n *node) slowed(now time.Time) bool {
	return n.laps >= FreeLaps && (n.lapping || now.Before(n.restsAt()))
}

// Knows reports whether an instance has been observed. From then on, all its inputs must be.
func (g *Graph) Knows(key Key) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.nodes[key] != nil
}

// Forget drops an instance that is gone.
func (g *Graph) Forget(key Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.nodes, key)
}

func (g *Graph) node(key Key) *node {
	if g.nodes == nil {
		g.nodes = map[Key]*node{}
	}
	if g.nodes[key] == nil {
		g.nodes[key] = &node{causes: sets.Set[Key]{}}
	}
	return g.nodes[key]
}

// Observe takes in what an instance has read, and returns how long it must wait before it acts on that. It waits
// only if the loop alone has changed anything. noticed is when the first change was reported, so that time spent
// in a queue hides no loop.
func (g *Graph) Observe(key Key, inputs Inputs, noticed, now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.node(key)
	editors, writers := inputs.changedSince(n.seen)
	if len(editors)+len(writers) == 0 {
		n.seen = inputs
		return 0
	}
	_, edited := g.classify(key, editors, noticed)
	looping, disturbed := g.classify(key, writers, noticed)
	slowed := n.slowed(now) && !edited
	if wait := n.lappedAt.Add(n.delay()).Sub(now); slowed && looping && !disturbed && wait > 0 {
		return wait
	}
	switch {
	case edited, !looping && !slowed:
		n.laps, n.lapping = 0, false
	case looping && !disturbed && !n.lapping:
		n.laps, n.lapping = n.laps+1, true
	case looping && slowed:
		// A change from outside is no lap, but this one has brought the loop's along.
		n.lapping = true
	}
	causes := editors
	if !edited {
		causes = causes.Union(writers)
	}
	if slowed {
		// A change from outside does not take the instance out of its loop.
		causes = causes.Union(n.causes)
	}
	n.seen, n.causes, n.takenAt, n.changing = inputs, causes, now, true
	return 0
}

// classify reports whether any of the writers passed on a change of the instance itself, and whether any did not.
func (g *Graph) classify(key Key, writers sets.Set[Key], noticed time.Time) (own, foreign bool) {
	for writer := range writers {
		if g.changedAround(writer, noticed) && g.leadsTo(writer, key, sets.Set[Key]{}) {
			own = true
		} else {
			foreign = true
		}
	}
	return own, foreign
}

func (g *Graph) changedAround(key Key, at time.Time) bool {
	n := g.nodes[key]
	return n != nil && (n.changing || at.Sub(n.changedAt) <= echoWithin)
}

func (g *Graph) leadsTo(from, goal Key, visited sets.Set[Key]) bool {
	n := g.nodes[from]
	if n == nil || visited.Has(from) {
		return false
	}
	if from == goal || n.causes.Has(goal) {
		return true
	}
	visited.Insert(from)
	for cause := range n.causes {
		if g.leadsTo(cause, goal, visited) {
			return true
		}
	}
	return false
}

// Relay notes that an instance's status is following that of the instances which it renders.
func (g *Graph) Relay(key Key, children []Key, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.node(key)
	for _, child := range children {
		// What a child did before the parent's last change is no answer to that.
		if c := g.nodes[child]; c != nil && c.takenAt.After(n.takenAt) {
			n.causes.Insert(child)
			n.changedAt = now
		}
	}
}

// Loop describes the loop that an instance is slowed down for.
type Loop struct {
	// Through is the instance whose status or objects it reads, which may be itself.
	Through Key
	// RestsAt is when the loop is over, unless it makes another lap.
	RestsAt time.Time
}

// Conclude notes that an instance has acted on what it last observed. It returns nil unless it is slowed down.
func (g *Graph) Conclude(key Key, now time.Time) *Loop {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.nodes[key]
	if n == nil {
		return nil
	}
	if n.changing {
		n.changedAt = now
	}
	if n.lapping {
		n.lappedAt = now
	}
	n.changing, n.lapping = false, false
	if !n.slowed(now) {
		return nil
	}
	causes := n.causes.UnsortedList()
	slices.SortFunc(causes, func(a, b Key) int { return strings.Compare(a.String(), b.String()) })
	for _, cause := range causes {
		if g.leadsTo(cause, key, sets.Set[Key]{}) {
			return &Loop{Through: cause, RestsAt: n.restsAt()}
		}
	}
	// Another member has been edited or deleted.
	n.laps = 0
	return nil
}
