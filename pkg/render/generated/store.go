package generated

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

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
	inputs        func() string
	clockUsed     bool
	nextRender    *render
	nextRelease   Release
	rotatedRender bool
	rotated       bool

	// sites holds the sites that the template has now.
	sites   map[string]bool
	repeats map[string]int
	exact   map[string]*entry
	similar map[string][]*entry
}

// Open reads a record, which may be empty. It discards the record if rotation is set and differs from the recorded
// one. inputs returns a digest, and Now returns a new time whenever that digest changes.
func Open(stored []byte, rotation string, inputs func() string) (*Store, error) {
	s := &Store{
		record: record{Version: version}, inputs: inputs, sites: map[string]bool{},
		repeats: map[string]int{}, exact: map[string]*entry{}, similar: map[string][]*entry{},
	}
	if len(stored) > 0 {
		var err error
		if s.record, err = decode(stored); err != nil {
			return nil, err
		}
	}
	if rotation != "" && rotation != s.Rotation {
		s.rotated, s.rotatedRender = true, s.Render != nil
		s.record = record{Version: version, Rotation: rotation, Release: s.Release}
	}
	if !s.isReadable() {
		return nil, fmt.Errorf("the record of generated values has version %d and this release reads up to version %d; "+
			"upgrade the operator, or regenerate the values", s.Version, versionWithRender)
	}
	for _, e := range s.Entries {
		s.exact[e.exactKey()] = e
		s.similar[e.similarKey()] = append(s.similar[e.similarKey()], e)
	}
	return s, nil
}

func (e *entry) exactKey() string {
	return fmt.Sprint(e.Function, e.Sites, e.Item, "#", e.Repeat)
}

func (e *entry) similarKey() string {
	return fmt.Sprint(e.Function, "/", e.Arguments, "/", e.Item, "#", e.Repeat)
}

// HasValues reports whether the record has entries. If so, the template's sites must be declared, or unused
// entries are dropped.
func (s *Store) HasValues() bool { return len(s.Entries) > 0 }

// Declare notes that the template has a site, whether or not the render reaches it.
func (s *Store) Declare(site string) { s.sites[site] = true }

// Rewind prepares for another run of the same template, which gets the same values.
func (s *Store) Rewind() { clear(s.repeats) }

// Now returns the time at which the current inputs were first rendered.
func (s *Store) Now() time.Time {
	if !s.clockUsed {
		s.clockUsed = true
		if inputs := s.inputs(); s.Clock == nil || s.Clock.Inputs != inputs {
			s.Clock = &clock{Inputs: inputs, Time: time.Now().UTC()}
		}
	}
	return s.Clock.Time
}

// Value returns the JSON recorded for a call, and runs generate if there is none.
func (s *Store) Value(call Call, generate func() (any, error)) (json.RawMessage, error) {
	wanted := entry{Call: call, used: true}
	first := wanted.exactKey()
	wanted.Repeat = s.repeats[first]
	s.repeats[first]++

	e := s.exact[wanted.exactKey()]
	if e == nil {
		e = s.findMoved(&wanted)
	}
	if e != nil && e.Arguments == call.Arguments {
		wanted.Value = e.Value
	} else {
		value, err := generate()
		if err != nil {
			return nil, err
		}
		if wanted.Value, err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	if e == nil {
		e = &entry{}
		s.Entries = append(s.Entries, e)
	}
	delete(s.exact, e.exactKey())
	*e = wanted
	s.exact[e.exactKey()] = e
	return e.Value, nil
}

// findMoved finds the entry of a call that was edited. Only an entry whose own site is gone can match,
// so a new call never takes the value of one that is still there.
func (s *Store) findMoved(wanted *entry) *entry {
	var best *entry
	bestScore := 0
	for _, e := range s.similar[wanted.similarKey()] {
		if score := e.similarity(wanted); score > bestScore && !e.used && !s.declared(e) {
			best, bestScore = e, score
		}
	}
	return best
}

func (e *entry) similarity(other *entry) int {
	switch {
	case e.Field != "" && e.Field == other.Field:
		return 3
	case e.Name != other.Name:
		return 0
	case e.Object == other.Object:
		return 2
	default:
		return 1
	}
}

func (s *Store) declared(e *entry) bool {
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
			if !s.declared(e) {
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
