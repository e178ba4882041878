package generated

import (
	"bytes"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Layer is the record of one render. What is stored is the latest layer and, until a reconcile has applied and pruned
// cleanly, the earlier ones, whose values may still be live.
type Layer struct {
	// Publisher is the namespace of the Template that generated the values, or empty.
	Publisher string `json:"publisher,omitempty"`
	Record    []byte `json:"record"`
}

// Split returns the layers of what is stored, the latest first. publisher is that of the latest.
func Split(stored []byte, publisher string) []Layer {
	if len(stored) == 0 {
		return nil
	}
	r, err := decode(stored)
	earlier := r.Earlier
	if err == nil && r.isReadable() && len(earlier) > 0 {
		r.Earlier = nil
		stored, _ = r.encode() // It was decoded a moment ago.
	}
	return append([]Layer{{Publisher: publisher, Record: stored}}, earlier...)
}

// Join undoes Split. It leaves out an earlier layer that adds nothing to the latest. If a Secret cannot hold the rest,
// their renders go and then the layers themselves, and those of the last clean reconcile go last.
func Join(layers []Layer) []byte {
	if len(layers) == 0 {
		return nil
	}
	first := layers[0]
	latest, _ := decode(first.Record) // One that is empty has the earlier layers alone.
	for _, layer := range layers[1:] {
		r, err := decode(layer.Record)
		if err == nil && (layer.Publisher != first.Publisher || !latest.covers(r)) {
			latest.Earlier = append(latest.Earlier, layer)
		}
	}
	for len(latest.Earlier) > 0 {
		if joined, _ := latest.encode(); len(joined) <= maxRecord {
			return joined
		}
		latest.Earlier = lighten(latest.Earlier)
	}
	return first.Record
}

func lighten(layers []Layer) []Layer {
	for i, layer := range layers {
		if r, _ := decode(layer.Record); r.Render != nil {
			r.Render = nil
			layers[i].Record, _ = r.encode()
			return layers
		}
	}
	return layers[1:]
}

// covers reports whether a record has all that another has.
func (r record) covers(other record) bool {
	entries := sets.Set[string]{}
	for _, e := range r.Entries {
		entries.Insert(e.exactKey() + string(e.Value))
	}
	lacksEntry := slices.ContainsFunc(other.Entries, func(e *entry) bool { return !entries.Has(e.exactKey() + string(e.Value)) })
	if len(other.Entries) == 0 && other.Render == nil && other.Clock == nil {
		return true
	}
	return !lacksEntry && r.Rotation == other.Rotation &&
		(other.Clock == nil || reflect.DeepEqual(r.Clock, other.Clock)) &&
		(other.Render == nil || (r.Render != nil && r.Render.Inputs == other.Render.Inputs && bytes.Equal(r.Render.body, other.Render.body)))
}

// SplitRotation separates the latest layers, which a rotation has made that is not complete, from those before it.
// Without such a rotation, before is empty.
func SplitRotation(layers []Layer) (rotated, before []Layer) {
	if len(layers) < 2 {
		return layers, nil
	}
	rotationOf := func(layer Layer) string {
		r, _ := decode(layer.Record) // A damaged one fails the render.
		return r.Rotation
	}
	settled := rotationOf(layers[len(layers)-1])
	if rotationOf(layers[0]) == settled {
		return layers, nil
	}
	i := slices.IndexFunc(layers, func(layer Layer) bool { return rotationOf(layer) == settled })
	return layers[:i], layers[i:]
}

// decodeAll returns the readable records in what is stored.
func decodeAll(stored []byte) []record {
	latest, err := decode(stored)
	if err != nil {
		return nil
	}
	all := []record{latest}
	for _, layer := range latest.Earlier {
		if r, err := decode(layer.Record); err == nil {
			all = append(all, r)
		}
	}
	return all
}
