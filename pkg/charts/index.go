package charts

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const errLostAnchor problem = "index.yaml has more YAML anchors than the operator keeps, and the chart's entries refer to an early one; " +
	"rebuild it with `helm repo index`"

// readIndex offers versions the best of the index's entries for the named chart.
//
// The YAML libraries build a whole document, which takes many times the size of its text, and have no streaming
// interface. So indexParser follows the structure, of JSON too, and keeps a small node for each value.
func readIndex(index io.Reader, name string, versions *versionSelector) error {
	text := transform.NewReader(index, unicode.BOMOverride(transform.Nop))
	p := &indexParser{input: newInput(text), query: query{name, *versions}}
	root := p.document()
	switch {
	case p.err != nil && !errors.Is(p.err, io.EOF):
		return p.err
	case root.kind != mappingKind || root.entries == nil, p.faults > 0 && !root.entries.sawChart:
		return errBadIndex
	case root.lost:
		return errLostAnchor
	}
	*versions = *root.entries
	return nil
}

type kind uint8

const (
	unreadableKind kind = iota
	scalarKind
	listKind
	mappingKind
)

// node is all that may be needed of a YAML value, wherever in the index it stands or an alias repeats it. It holds
// no other node, so aliases multiply neither memory nor work.
type node struct {
	kind kind
	// lost is set if the node depends on an anchor that is no longer kept.
	lost bool
	// scalar is the value itself, or the first item of a list.
	scalar scalar
	// versions has seen the items of a list that are entries. It is nil if there are none.
	versions *versionSelector
	// fields are those of a mapping. A list has those of its items, for the sake of a merge key.
	fields
}

// fields are nil for the keys that a mapping lacks. What they point to never changes.
type fields struct {
	version, digest, url *string
	// chart stands for the key with the wanted chart's name, and entries for the chart under the key "entries".
	chart, entries *versionSelector
}

// merge adds the fields that f lacks.
func (f *fields) merge(other fields) {
	f.version, f.digest, f.url = cmp.Or(f.version, other.version), cmp.Or(f.digest, other.digest), cmp.Or(f.url, other.url)
	f.chart, f.entries = cmp.Or(f.chart, other.chart), cmp.Or(f.entries, other.entries)
}

// textAs returns the text of the node's scalar, or "" if the node is of another kind.
func (n node) textAs(wanted kind) string {
	if n.kind != wanted {
		return ""
	}
	return n.scalar.text()
}

// query knows what is looked for, and so what a node keeps of its members.
type query struct {
	name string
	// unused is a selector that has seen no version.
	unused versionSelector
}

// set adds a pair to a mapping. As in Helm, the case of a field's name does not matter.
func (q *query) set(mapping *node, key, value node) {
	name, needed := key.textAs(scalarKind), true
	switch {
	case name == "<<":
		mapping.merge(value.fields)
	case strings.EqualFold(name, "version"):
		mapping.version = new(value.textAs(scalarKind))
	case strings.EqualFold(name, "digest"):
		mapping.digest = new(value.textAs(scalarKind))
	case strings.EqualFold(name, "urls"):
		mapping.url = new(value.textAs(listKind))
	case strings.EqualFold(name, "entries"):
		mapping.entries = q.join(mapping.entries, value.chart)
	default:
		needed = name == q.name
	}
	if name == q.name {
		mapping.chart = q.join(mapping.chart, value.versions)
		mapping.chart.sawChart = true
	}
	mapping.lost = mapping.lost || key.lost || needed && value.lost
}

// join returns a new selector that has seen what a and b have. Either may be nil.
func (q *query) join(a, b *versionSelector) *versionSelector {
	joined := *cmp.Or(a, &q.unused)
	if b != nil && b.sawChart {
		joined.offer(b.best)
	}
	return &joined
}

// add appends an item to a list.
func (q *query) add(list *node, item node, first bool) {
	if first && item.kind == scalarKind {
		list.scalar = item.scalar
	}
	list.lost = list.lost || item.lost
	if item.kind != mappingKind {
		return
	}
	list.merge(item.fields)
	if item.version != nil && item.url != nil && *item.url != "" {
		if list.versions == nil {
			list.versions = new(q.unused)
		}
		list.versions.offer(entry{Version: *item.version, Digest: *cmp.Or(item.digest, new("")), URL: *item.url})
	}
}
