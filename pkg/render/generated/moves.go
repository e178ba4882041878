package generated

import (
	"fmt"
	"slices"
)

// likeness says how much speaks for an entry being that of an edited call.
type likeness int

const (
	unlike likeness = iota
	// sameName is the same key or variable in another object, which may be the old one renamed.
	sameName
	sameObject
	sameField
	// certain is more than any edited call has.
	certain
)

// moves matches the calls whose sites an edit has changed with their entries. It does not guess: an entry goes to a
// call only if no other entry fits that call as well, and no other call fits that entry as well.
type moves struct {
	// opened holds copies of the entries as they were before the render, and similar the entries themselves.
	opened  []*entry
	similar map[string][]*entry
	// claims holds the calls that had no entry at their site.
	claims []claim
	// minimum holds, by value, the likeness from which an entry may move.
	minimum map[string]likeness
}

type claim struct {
	call *entry
	// taken is the entry that the call got, as it was before, and likeness says why.
	taken    *entry
	likeness likeness
}

func newMoves(entries []*entry, minimum map[string]likeness) moves {
	m := moves{opened: copyEntries(entries), similar: map[string][]*entry{}, minimum: minimum}
	for _, e := range entries {
		m.similar[e.similarKey()] = append(m.similar[e.similarKey()], e)
	}
	return m
}

func copyEntries(entries []*entry) []*entry {
	copies := make([]*entry, len(entries))
	for i, e := range entries {
		copies[i] = new(*e)
		copies[i].used, copies[i].Sources = false, copyEntries(e.Sources)
	}
	return copies
}

func (e *entry) similarKey() string {
	return fmt.Sprint(e.Function, "/", e.Arguments, "/", e.Item, "#", e.Repeat)
}

func (e *entry) likeness(other *entry) likeness {
	switch {
	case e.Field != "" && e.Field == other.Field, slices.Contains(other.FormerFields, e.Field):
		return sameField
	case e.Name != other.Name:
		return unlike
	case e.Object == other.Object:
		return sameObject
	case e.superseded:
		// An edit has already dropped its object, so this one is no new name of that.
		return unlike
	default:
		return sameName
	}
}

// goesElsewhere reports whether two calls write to different objects. One definition can give several.
func (e *entry) goesElsewhere(other *entry) bool {
	callers := func(e *entry) []string { return e.Sites[:max(len(e.Sites)-1, 0)] }
	return e.Object != other.Object || !slices.Equal(callers(e), callers(other))
}

// find returns the entry of an edited call, or nil. Only a free entry, whose own site is gone, can match.
func (m *moves) find(wanted *entry, isFree func(*entry) bool) *entry {
	var best *entry
	c, tied := claim{call: new(*wanted)}, false
	for _, e := range m.similar[wanted.similarKey()] {
		likeness := e.likeness(wanted)
		if likeness < max(sameName, m.minimum[string(e.Value)], c.likeness) || !isFree(e) {
			continue
		}
		if likeness > c.likeness {
			best, c.likeness, tied = e, likeness, false
		} else if e.goesElsewhere(best) && string(e.Value) != string(best.Value) {
			tied = true
		}
	}
	if tied {
		best = nil
	} else if best != nil {
		c.taken = new(*best)
	}
	m.claims = append(m.claims, c)
	return best
}

// Reconsider reports whether the render gave an entry to one call although a later one fits it as well or better. If
// so, the store is ready for another render, in which that does not happen.
func (s *Store) Reconsider() bool {
	bySimilarKey := map[string][]claim{}
	for _, c := range s.moves.claims {
		bySimilarKey[c.call.similarKey()] = append(bySimilarKey[c.call.similarKey()], c)
	}
	contested := false
	for _, c := range s.moves.claims {
		if c.taken != nil && (slices.ContainsFunc(bySimilarKey[c.call.similarKey()], c.isContestedBy) || s.isBackInPlace(c)) {
			s.moves.minimum[string(c.taken.Value)], contested = c.likeness+1, true
		}
	}
	if contested {
		s.Entries = s.moves.opened
		s.start()
	}
	return contested
}

func (c claim) isContestedBy(other claim) bool {
	likeness := c.taken.likeness(other.call)
	return likeness >= max(c.likeness, other.likeness) && other.call.goesElsewhere(c.call)
}

// isBackInPlace reports whether a claim takes an object for renamed, although the template again has the object that
// the value was in before an edit which has not landed.
func (s *Store) isBackInPlace(c claim) bool {
	return c.likeness == sameName && slices.ContainsFunc(s.moves.similar[c.call.similarKey()], func(e *entry) bool {
		return e.fromEarlier && string(e.Value) == string(c.taken.Value) && s.declared(e)
	})
}

// Pin keeps the values with these IDs from going to any call but their own.
func (s *Store) Pin(ids []string) {
	for _, id := range ids {
		s.moves.minimum[id] = certain
	}
}

// Moved returns the values that the render gave to an edited call.
func (s *Store) Moved() []Value {
	var taken []*entry
	for _, c := range s.moves.claims {
		if c.taken != nil {
			taken = append(taken, c.taken)
		}
	}
	return valuesOf(taken)
}
