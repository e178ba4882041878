// Package generated remembers what a template's random and clock functions returned, so that
// rendering again gives the same objects.
package generated

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// version names the stored format. That covers the fields below and the way in which an engine
// derives a Call: a change to either loses users' passwords unless the old form is still read.
const version = 1

// versionWithRender marks a record that holds a render, so that an earlier release refuses it instead of dropping
// the render.
const versionWithRender = 2

// separator stands between a record's JSON, which cannot hold it, and the body of its render.
var separator = []byte{0}

var errDamaged = errors.New("the record of generated values is damaged; restore it, or delete it to generate new values")

type record struct {
	Version  int      `json:"version"`
	Rotation string   `json:"rotation,omitempty"`
	Clock    *clock   `json:"clock,omitempty"`
	Entries  []*entry `json:"entries,omitempty"`
	Render   *render  `json:"render,omitempty"`
	Release  Release  `json:"release,omitzero"`
	// Earlier holds the records that this one has replaced since the last clean reconcile, the latest first.
	Earlier []Layer `json:"earlier,omitempty"`
}

func decode(stored []byte) (r record, err error) {
	head, body, _ := bytes.Cut(stored, separator)
	if json.Unmarshal(head, &r) != nil || slices.Contains(r.Entries, nil) || slices.Contains(withSources(r.Entries), nil) {
		return record{}, errDamaged
	}
	if r.Render != nil {
		r.Render.body = body
	}
	return r, nil
}

func (r record) encode() ([]byte, error) {
	if r.Render == nil {
		r.Version = version
		return json.Marshal(r)
	}
	r.Version = versionWithRender
	head, err := json.Marshal(r)
	return slices.Concat(head, separator, r.Render.body), err
}

func (r record) isReadable() bool { return r.Version == version || r.Version == versionWithRender }

type clock struct {
	// Inputs is the digest of the inputs for which Time was read.
	Inputs string    `json:"inputs"`
	Time   time.Time `json:"time"`
}

type entry struct {
	Call
	// Repeat tells apart the calls of one render that are otherwise the same.
	Repeat int             `json:"repeat,omitempty"`
	Value  json.RawMessage `json:"value"`
	// Type and Sources are for a value that remember has named: how to decode it, and the calls that it was made from.
	Type    string   `json:"type,omitempty"`
	Sources []*entry `json:"sources,omitempty"`

	used bool
	// superseded says that the next record has it only if it is used.
	superseded bool
	// isNew says that neither a rotation nor new arguments asked for the value: the record did not know the call.
	isNew bool
	// unsettled says that the value was new in an edit which has not yet been applied and pruned cleanly.
	unsettled bool
	// fromEarlier says that only an earlier record has the entry.
	fromEarlier bool
	// justNamed says that this render gave the value its name.
	justNamed bool
	// redraw asks for any other value.
	redraw bool
}

// withSources returns entries, and after them the calls that the named ones were made from.
func withSources(entries []*entry) []*entry {
	all := slices.Clone(entries)
	for _, e := range entries {
		all = append(all, e.Sources...)
	}
	return all
}

// texts returns the strings in an entry's value, such as a certificate and its key.
func (e *entry) texts() []string {
	var value any
	if e.Type == TypeTime || json.Unmarshal(e.Value, &value) != nil {
		return nil
	}
	return distinct(object.TextsOf(value, nil))
}

// Call identifies one call of a generator. Every field but Function holds Digests.
type Call struct {
	Function  string `json:"function"`
	Arguments string `json:"arguments"`
	// Sites is the call's position in the template, after those of the calls that led to it.
	Sites []string `json:"sites"`
	// Item identifies the current items of the surrounding loops.
	Item string `json:"item,omitempty"`

	// The remaining fields identify a call after an edit has changed its sites: the variable or key that takes the
	// value, the object that it is written to, and the field of that object.
	Name   string `json:"name"`
	Object string `json:"object,omitempty"`
	Field  string `json:"field,omitempty"`
	// FormerFields holds what Field may have been before a parameter that names the object or the key was renamed.
	FormerFields []string `json:"-"`
}

// Digest returns a short, stable name for a sequence of strings.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part) // A hash takes every write.
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
