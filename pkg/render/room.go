package render

import (
	"slices"
	"sync"
)

// slightWeight is the weight up to which a result needs no room.
const slightWeight = 8 * mebibyte

// room bounds what the large results that are in use take together, once decoded. A worker's cap bounds only
// one, and objects can take forty times the memory of their text.
type room struct {
	mu         sync.Mutex
	size, used int64
	line       []claim
}

type claim struct {
	requester string
	weight    int64
	wake      func()
}

// Reserve sets aside memory for decoding a result, until release is called. If there is too little, release
// is nil, and wake is called when it is worth asking again.
func (p *Pool) Reserve(requester string, result *Result, wake func()) (release func()) {
	if result.weight <= slightWeight {
		return func() {}
	}
	return p.room.reserve(claim{requester: requester, weight: min(result.weight, p.room.size), wake: wake})
}

func (r *room) reserve(c claim) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.line = slices.DeleteFunc(r.line, func(other claim) bool { return other.requester == c.requester })
	if r.used+c.weight > r.size {
		r.line = append(r.line, c)
		return nil
	}
	r.used += c.weight
	return func() { r.release(c.weight) }
}

// release wakes no more than would fit, since each of them may have to render again.
func (r *room) release(weight int64) {
	r.mu.Lock()
	r.used -= weight
	var wakes []func()
	for free := r.size - r.used; len(r.line) > 0 && r.line[0].weight <= free; r.line = r.line[1:] {
		free, wakes = free-r.line[0].weight, append(wakes, r.line[0].wake)
	}
	r.mu.Unlock()
	for _, wake := range wakes {
		wake()
	}
}

// weigh estimates the memory that a result's objects take once decoded, and errs on the high side.
func (r *Result) weigh() (weight int64) {
	for _, d := range r.documents {
		weight += d.weigh()
	}
	for _, h := range r.hooks {
		weight += h.weigh()
	}
	for _, file := range r.crds {
		weight += file.Weight
	}
	return weight
}

func (d document) weigh() int64 {
	// Even a map of one entry has slots for eight.
	const perMap, perEntry = 400, 80
	weight, quoted := int64(len(d.Object)), false
	for i := 0; i < len(d.Object); i++ {
		switch c := d.Object[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			weight += perMap
		case c == '[' || c == ',':
			weight += perEntry
		}
	}
	return weight
}
