package feedback

import (
	"hash/maphash"

	"k8s.io/apimachinery/pkg/util/sets"
)

var seed = maphash.MakeSeed()

// Inputs is what one reconcile of an instance has read.
type Inputs struct {
	// Specs stands for the instance and its Template.
	Specs   Reading
	Sources []Reading
}

// Reading holds the hash of a value, and by writer that of the versions of the objects behind it.
type Reading struct {
	value    uint64
	versions map[Key]uint64
}

// NewReading returns the Reading of an encoded value.
func NewReading(value []byte) Reading {
	return Reading{value: maphash.Bytes(seed, value), versions: map[Key]uint64{}}
}

// Add notes one of the objects behind the value, in any order.
func (r Reading) Add(writer Key, version string) { r.versions[writer] += maphash.String(seed, version) }

// changedSince returns who has changed the specs, and who the value of a source.
func (in Inputs) changedSince(last Inputs) (editors, writers sets.Set[Key]) {
	editors, writers = sets.Set[Key]{}, sets.Set[Key]{}
	in.Specs.addWriters(last.Specs, editors)
	for i := range max(len(in.Sources), len(last.Sources)) {
		at(in.Sources, i).addWriters(at(last.Sources, i), writers)
	}
	return editors, writers
}

func at(readings []Reading, i int) Reading {
	if i < len(readings) {
		return readings[i]
	}
	return Reading{}
}

func (r Reading) addWriters(last Reading, into sets.Set[Key]) {
	if r.value == last.value {
		return
	}
	for _, versions := range []map[Key]uint64{r.versions, last.versions} {
		for writer := range versions {
			if r.versions[writer] != last.versions[writer] {
				into.Insert(writer)
			}
		}
	}
}
