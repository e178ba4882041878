package render

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

// jobCache holds finished jobs within a byte budget, dropping the least recently used first.
type jobCache struct {
	budget int64
	// lifetime, unless zero, is how long an entry stays after it was put.
	lifetime time.Duration

	mu        sync.Mutex
	used      int64
	byLastUse list.List
	entries   map[digest]*cacheEntry
	// latest maps each slot to the keys of its last job. If it is not nil, the cache keeps only that job of each
	// slot.
	latest map[slot][]digest
}

type cacheEntry struct {
	job     *Job
	element *list.Element
	expiry  *time.Timer
}

func newJobCache(budget int64, lifetime time.Duration) *jobCache {
	return &jobCache{budget: budget, lifetime: lifetime, entries: map[digest]*cacheEntry{}}
}

func (c *jobCache) get(key digest) *Job {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil {
		return nil
	}
	c.byLastUse.MoveToBack(entry.element)
	return entry.job
}

// put adds a job, and reports whether it fits in the cache.
func (c *jobCache) put(key digest, job *Job) bool {
	if job.size > c.budget {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(key)
	for _, other := range slices.Clone(c.latest[job.slot]) {
		if c.entries[other].job != job {
			c.drop(other)
		}
	}
	c.shrinkTo(c.budget - job.size)
	if c.latest != nil && job.slot != (slot{}) {
		c.latest[job.slot] = append(c.latest[job.slot], key)
	}
	entry := &cacheEntry{job: job, element: c.byLastUse.PushBack(key)}
	if c.lifetime > 0 {
		entry.expiry = time.AfterFunc(c.lifetime, func() { c.remove(key, job) })
	}
	c.entries[key] = entry
	c.used += job.size
	return true
}

// remove drops a key if it holds this job, and reports whether it did.
func (c *jobCache) remove(key digest, job *Job) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil || entry.job != job {
		return false
	}
	c.drop(key)
	return true
}

func (c *jobCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrinkTo(0)
}

func (c *jobCache) shrinkTo(size int64) {
	for c.used > size {
		oldest, _ := c.byLastUse.Front().Value.(digest)
		c.drop(oldest)
	}
}

func (c *jobCache) drop(key digest) {
	entry := c.entries[key]
	if entry == nil {
		return
	}
	if entry.expiry != nil {
		entry.expiry.Stop()
	}
	if others := slices.DeleteFunc(c.latest[entry.job.slot], func(k digest) bool { return k == key }); len(others) > 0 {
		c.latest[entry.job.slot] = others
	} else {
		delete(c.latest, entry.job.slot)
	}
	c.byLastUse.Remove(entry.element)
	c.used -= entry.job.size
	delete(c.entries, key)
}
