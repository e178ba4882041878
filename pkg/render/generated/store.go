package generated

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/status/mask"
)

const (
	// maxRecord leaves space for metadata in a Secret, which holds 1 MiB.
	maxRecord = 960 << 10
	// maxUnusedBytes bounds the entries kept for calls that the template has but did not reach.
	maxUnusedBytes = 128 << 10
)

// Store serves one render from a record, and builds the next record.
type Store struct {
	record
	// FixedTime, unless it is zero, takes the place of the real time.
	FixedTime time.Time

	// earlier holds the earlier records of the same rotation.
	earlier []record
	// settled holds the values of the last of those, which is that of the last clean reconcile.
	settled       []Value
	inputs        func() string
	clockUsed     bool
	nextRender    *render
	nextRelease   Release
	rotatedRender bool
	rotated       bool
	// replacing says that a rotation has discarded a record, and so has asked for every value.
	replacing bool

	// sites holds the sites that the template has now.
	sites   map[string]bool
	repeats map[string]int
	exact   map[string][]*entry
	moves   moves
	// naming holds, for each remember whose value is being worked out, the calls so far.
	naming [][]*entry
}

// Open reads a record, which may be empty. It discards the record if rotation is set and differs from the recorded
// one. inputs returns a digest, and Now returns a new time whenever that digest changes.
func Open(stored []byte, rotation string, inputs func() string) (*Store, error) {
	s := &Store{record: record{Version: version}, inputs: inputs}
	if len(stored) > 0 {
		var err error
		if s.record, err = decode(stored); err != nil {
			return nil, err
		}
	}
	earlier := s.Earlier
	if rotation != "" && rotation != s.Rotation {
		s.rotated, s.rotatedRender, s.replacing = true, s.Render != nil, len(stored) > 0
		s.record = record{Version: version, Rotation: rotation, Release: s.Release}
	}
	if !s.isReadable() {
		return nil, fmt.Errorf("the record of generated values has version %d and this release reads up to version %d; "+
			"upgrade the operator, or regenerate the values", s.Version, versionWithRender)
	}
	for _, layer := range earlier {
		if r, err := decode(layer.Record); err == nil && r.Rotation == s.Rotation {
			s.addEarlier(r)
		}
	}
	if last := len(s.earlier) - 1; last >= 0 {
		// An earlier record has this rotation, so it asks for nothing.
		s.replacing = false
		s.noteSettled(s.earlier[last])
	}
	s.moves.minimum = map[string]likeness{}
	s.start()
	return s, nil
}

func (s *Store) addEarlier(r record) {
	s.earlier = append(s.earlier, r)
	known := sets.Set[string]{}
	for _, e := range s.Entries {
		known.Insert(e.exactKey() + e.Arguments)
	}
	for _, e := range r.Entries {
		if !known.Has(e.exactKey() + e.Arguments) {
			e.superseded, e.fromEarlier = true, true
			s.Entries = append(s.Entries, e)
		}
	}
}

// noteSettled marks the entries of which a record has neither the value nor the call.
func (s *Store) noteSettled(r record) {
	s.settled = valuesOf(r.Entries)
	known := sets.Set[string]{}
	for _, e := range withSources(r.Entries) {
		known.Insert(e.exactKey(), string(e.Value))
	}
	for _, e := range withSources(s.Entries) {
		e.unsettled = e.Function != remember && !known.HasAny(e.exactKey(), string(e.Value))
	}
}

// start readies the store for a render from its entries, none of which is used yet.
func (s *Store) start() {
	s.sites, s.repeats, s.exact, s.naming = map[string]bool{}, map[string]int{}, map[string][]*entry{}, nil
	s.clockUsed, s.nextRender, s.nextRelease = false, nil, Release{}
	s.moves = newMoves(s.Entries, s.moves.minimum)
	for _, e := range s.Entries {
		s.exact[e.exactKey()] = append(s.exact[e.exactKey()], e)
	}
}

func (e *entry) exactKey() string {
	return fmt.Sprint(e.Function, e.Sites, e.Item, "#", e.Repeat)
}

// HasValues reports whether the record has entries. If so, the template's sites must be declared, or unused
// entries are dropped.
func (s *Store) HasValues() bool { return len(s.Entries) > 0 }

// Declare notes that the template has a site, whether or not the render reaches it.
func (s *Store) Declare(site string) { s.sites[site] = true }

// Rewind prepares for another run of the same template, which gets the same values.
func (s *Store) Rewind() {
	clear(s.repeats)
	s.naming = nil
}

// Now returns the time at which the current inputs were first rendered.
func (s *Store) Now() time.Time {
	if s.clockUsed {
		return s.Clock.Time
	}
	s.clockUsed = true
	inputs := s.inputs()
	for _, r := range append([]record{s.record}, s.earlier...) {
		if r.Clock != nil && r.Clock.Inputs == inputs {
			s.Clock = r.Clock
			return s.Clock.Time
		}
	}
	s.Clock = &clock{Inputs: inputs, Time: cmp.Or(s.FixedTime, time.Now().UTC())}
	return s.Clock.Time
}

// Value returns the JSON recorded for a call, and runs generate if there is none.
func (s *Store) Value(call Call, generate func() (any, error)) (json.RawMessage, error) {
	wanted := &entry{Call: call}
	first := wanted.exactKey()
	wanted.Repeat = s.repeats[first]
	s.repeats[first]++

	e := s.find(wanted)
	if e.Value == nil || e.redraw {
		if err := e.draw(generate); err != nil {
			return nil, err
		}
	}
	e.used = true
	if last := len(s.naming) - 1; last >= 0 {
		s.naming[last] = append(s.naming[last], e)
	}
	return e.Value, nil
}

// find returns the entry of a call. If there is none it adds wanted, which has no value.
func (s *Store) find(wanted *entry) *entry {
	key := wanted.exactKey()
	atSite := s.exact[key]
	for _, e := range atSite {
		e.superseded = true
	}
	var found *entry
	if i := slices.IndexFunc(atSite, func(e *entry) bool { return e.Arguments == wanted.Arguments }); i >= 0 {
		found = atSite[i]
	} else if len(atSite) == 0 {
		found = s.moves.find(wanted, func(e *entry) bool { return !e.used && !s.declared(e) })
	}
	if found == nil {
		found = wanted
		found.isNew = !s.replacing && !slices.ContainsFunc(atSite, func(e *entry) bool { return !e.isNew })
		s.Entries = append(s.Entries, found)
	}
	if !slices.Contains(atSite, found) {
		s.exact[found.exactKey()] = slices.DeleteFunc(s.exact[found.exactKey()], func(e *entry) bool { return e == found })
		s.exact[key] = append(s.exact[key], found)
	}
	found.Call = wanted.Call
	return found
}

// draw gives an entry a value that it does not have now, if the generator has more than one.
func (e *entry) draw(generate func() (any, error)) error {
	const attempts = 32
	old := e.Value
	for range attempts {
		value, err := generate()
		if err != nil {
			return err
		}
		if e.Value, err = json.Marshal(value); err != nil || !bytes.Equal(e.Value, old) {
			return err
		}
	}
	return nil
}

func (s *Store) declared(e *entry) bool {
	if e.Function == remember && s.sites[anyName] {
		return true
	}
	return !slices.ContainsFunc(e.Sites, func(site string) bool { return !s.sites[site] })
}

// next keeps the entries in their order, so the bytes change only when an entry does.
func (s *Store) next() record {
	next := record{Rotation: s.Rotation, Render: s.nextRender, Release: s.nextRelease}
	if s.clockUsed {
		next.Clock = s.Clock
	}
	const entryOverhead = 256
	unusedBytes := 0
	for _, e := range slices.Backward(s.Entries) {
		if !e.used {
			if e.superseded || !s.declared(e) {
				continue
			}
			unusedBytes += len(e.Value) + entryOverhead
			if unusedBytes > maxUnusedBytes {
				continue
			}
		}
		next.Entries = append(next.Entries, e)
	}
	slices.Reverse(next.Entries)
	return next
}

// Record returns the record for the next render, or nil if there is nothing to remember.
func (s *Store) Record() ([]byte, error) {
	next := s.next()
	if next.Clock == nil && len(next.Entries) == 0 && next.Render == nil && !s.KeepsRelease() {
		return nil, nil
	}
	stored, err := next.encode()
	if len(stored) > maxRecord {
		return nil, fmt.Errorf("the generated values take more than the limit of %d KiB, which is what a Secret can hold; "+
			"generate fewer, or split the instance", maxRecord>>10)
	}
	return stored, err
}

// Mask hides generated values in an error's message. A caller could not do that, because the values of a failed
// render are not recorded. They would also make the message differ in every run.
func (s *Store) Mask(err error) error {
	// Shorter values would match ordinary words and numbers.
	const shortest = 4
	values := stringsOf(s.Entries)
	slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		if len(value) >= shortest {
			for _, form := range []string{value, strings.ToLower(value), base64.StdEncoding.EncodeToString([]byte(value))} {
				pairs = append(pairs, form, "[generated]")
			}
		}
	}
	if masked := strings.NewReplacer(pairs...).Replace(err.Error()); masked != err.Error() {
		return mask.Reworded(masked, err)
	}
	return err
}
