package render

import (
	"container/list"
	"sync"
	"time"
)

// cache holds finished jobs within a byte budget, dropping the least recently used first.
type cache struct {
	budget int64
	// lifetime, unless zero, is how long an entry stays after it was put.
	lifetime time.Duration

	mu      sync.Mutex
	used    int64
	order   list.List
	entries map[digest]*cacheEntry
}

type cacheEntry struct {
	job     *Job
	element *list.Element
	expiry  *time.Timer
}

func newCache(budget int64, lifetime time.Duration) *cache {
	return &cache{budget: budget, lifetime: lifetime, entries: map[digest]*cacheEntry{}}
}

func (c *cache) get(key digest) *Job {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil {
		return nil
	}
	c.order.MoveToBack(entry.element)
	return entry.job
}

// put reports whether the job fits.
func (c *cache) put(key digest, job *Job) bool {
	if job.size > c.budget {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(key)
	c.shrinkTo(c.budget - job.size)
	entry := &cacheEntry{job: job, element: c.order.PushBack(key)}
	if c.lifetime > 0 {
		entry.expiry = time.AfterFunc(c.lifetime, func() { c.remove(key, job) })
	}
	c.entries[key] = entry
	c.used += job.size
	return true
}

// remove reports whether key held this job.
func (c *cache) remove(key digest, job *Job) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil || entry.job != job {
		return false
	}
	c.drop(key)
	return true
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrinkTo(0)
}

func (c *cache) shrinkTo(size int64) {
	for c.used > size {
		oldest, _ := c.order.Front().Value.(digest)
		c.drop(oldest)
	}
}

func (c *cache) drop(key digest) {
	entry := c.entries[key]
	if entry == nil {
		return
	}
	if entry.expiry != nil {
		entry.expiry.Stop()
	}
	c.order.Remove(entry.element)
	c.used -= entry.job.size
	delete(c.entries, key)
}
