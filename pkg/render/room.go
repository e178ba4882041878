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
	// wake is nil once it was called, until the requester asks again.
	wake func()
}

// Reserve sets aside memory for decoding a result, until release is called. If it is not the requester's turn,
// release is nil, and wake is called when it is. The requester keeps its place in line until Withdraw.
func (p *Pool) Reserve(requester string, wake func(), results ...*Result) (release func()) {
	var weight int64
	for _, result := range results {
		weight += result.weight
	}
	if weight <= slightWeight {
		return func() {}
	}
	return p.room.reserve(claim{requester: requester, weight: min(weight, p.room.size), wake: wake})
}

func (r *room) reserve(c claim) (release func()) {
	r.change(func() {
		at := slices.IndexFunc(r.line, func(other claim) bool { return other.requester == c.requester })
		if at < 0 {
			at, r.line = len(r.line), append(r.line, c)
		}
		// An empty room is not kept for someone who may take long to come back.
		if r.line[at] = c; r.used == 0 || at < r.fitting() {
			r.line, r.used = slices.Delete(r.line, at, at+1), r.used+c.weight
			release = func() { r.change(func() { r.used -= c.weight }) }
		}
	})
	return release
}

func (r *room) leave(requester string) {
	r.change(func() {
		r.line = slices.DeleteFunc(r.line, func(c claim) bool { return c.requester == requester })
	})
}

// change wakes no more than would fit, since each of them may have to render again.
func (r *room) change(edit func()) {
	r.mu.Lock()
	edit()
	var wakes []func()
	for i := range r.fitting() {
		if c := &r.line[i]; c.wake != nil {
			wakes, c.wake = append(wakes, c.wake), nil
		}
	}
	r.mu.Unlock()
	for _, wake := range wakes {
		wake()
	}
}

// fitting returns how many of the first in line fit together.
func (r *room) fitting() (n int) {
	for free := r.size - r.used; n < len(r.line) && r.line[n].weight <= free; n++ {
		free -= r.line[n].weight
	}
	return n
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
