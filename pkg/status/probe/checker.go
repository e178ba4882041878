// Package probe repeats the HTTP checks that Templates declare, away from the reconcile workers.
package probe

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

const (
	// An instance has at most perInstance requests in flight, and a namespace one in namespaceShare of
	// them all, so slow hosts delay only their own tenant.
	perInstance    = 2
	namespaceShare = 4
	// jitter spreads out the checks that a restart began together.
	jitter = 0.1
)

// Check is one GET to repeat.
type Check struct {
	Name     string        `json:"name"`
	URL      string        `json:"url"`
	Interval time.Duration `json:"interval"`
	Timeout  time.Duration `json:"timeout"`
	// Body asks for the start of the body. Without it, a change of the body does not enqueue the instance.
	Body bool `json:"body,omitempty"`
}

// Result is the latest outcome of a check.
type Result struct {
	URL string `json:"url"`
	// Status is the HTTP status code, or "" if there was no answer.
	Status string `json:"status,omitempty"`
	Body   string `json:"body,omitempty"`
	Error  string `json:"error,omitempty"`
	// Refused says that the host is not allowed, so no request was made.
	Refused bool `json:"refused,omitempty"`
}

// Options configure a Checker.
type Options struct {
	Hosts Hosts
	// Watches serves the Services of the namespaces whose checks name a host that is not in Hosts.
	Watches *watch.Hub
	// Concurrency bounds the requests in flight.
	Concurrency int
}

// Checker runs the checks of every instance. It is safe for concurrent use, and no method waits for a host.
type Checker struct {
	ctx       context.Context
	options   Options
	semaphore semaphore

	mu         sync.Mutex
	namespaces map[string]*namespace
}

// semaphore serves its waiters in order.
type semaphore chan struct{}

type namespace struct {
	semaphore semaphore
	instances map[string]*instance
}

type instance struct {
	semaphore semaphore
	enqueue   func()
	loops     map[string]*loop
}

type loop struct {
	check Check
	stop  context.CancelFunc
	// result is nil until the first request has ended.
	result *Result
}

// New returns a Checker that works until ctx ends.
func New(ctx context.Context, options Options) *Checker {
	return &Checker{ctx: ctx, options: options, semaphore: make(semaphore, options.Concurrency), namespaces: map[string]*namespace{}}
}

// Set replaces an instance's checks; with none, the instance is forgotten. A new or changed check runs
// at once, and enqueue, which must not block, is called whenever a result differs from the last.
func (c *Checker) Set(owner types.NamespacedName, checks []Check, enqueue func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(checks) == 0 {
		c.forget(owner)
		return
	}
	ns := c.namespaces[owner.Namespace]
	if ns == nil {
		ns = &namespace{semaphore: make(semaphore, max(c.options.Concurrency/namespaceShare, 1)), instances: map[string]*instance{}}
		c.namespaces[owner.Namespace] = ns
	}
	in := ns.instances[owner.Name]
	if in == nil {
		in = &instance{semaphore: make(semaphore, perInstance)}
		ns.instances[owner.Name] = in
	}
	before := in.loops
	in.enqueue, in.loops = enqueue, make(map[string]*loop, len(checks))
	for _, check := range checks {
		if l := before[check.Name]; l != nil && l.check == check {
			in.loops[check.Name] = l
		} else if in.loops[check.Name] == nil {
			ctx, stop := context.WithCancel(c.ctx)
			in.loops[check.Name] = &loop{check: check, stop: stop}
			go c.repeat(ctx, owner.Namespace, in, in.loops[check.Name], []semaphore{in.semaphore, ns.semaphore, c.semaphore})
		}
	}
	for name, l := range before {
		if in.loops[name] != l {
			l.stop()
		}
	}
}

// Forget stops an instance's checks and drops their results.
func (c *Checker) Forget(owner types.NamespacedName) { c.Set(owner, nil, nil) }

func (c *Checker) forget(owner types.NamespacedName) {
	ns := c.namespaces[owner.Namespace]
	if ns == nil || ns.instances[owner.Name] == nil {
		return
	}
	for _, l := range ns.instances[owner.Name].loops {
		l.stop()
	}
	delete(ns.instances, owner.Name)
	if len(ns.instances) == 0 {
		delete(c.namespaces, owner.Namespace)
	}
}

// Results returns, by name, the latest result of each of an instance's checks that has one.
func (c *Checker) Results(owner types.NamespacedName) map[string]Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	results := map[string]Result{}
	if ns := c.namespaces[owner.Namespace]; ns != nil && ns.instances[owner.Name] != nil {
		for name, l := range ns.instances[owner.Name].loops {
			if l.result != nil {
				results[name] = *l.result
			}
		}
	}
	return results
}

func (c *Checker) repeat(ctx context.Context, namespace string, in *instance, l *loop, needed []semaphore) {
	services := newServices(c.options.Watches, namespace)
	defer services.close()
	policy := hostPolicy{hosts: c.options.Hosts, namespace: namespace, services: services.list}
	for ctx.Err() == nil {
		var servicesChanged <-chan struct{}
		withSemaphores(ctx, needed, func() {
			result := policy.get(ctx, l.check)
			if result.Refused {
				// The Service may be one that was applied a moment ago.
				servicesChanged = services.changed
			}
			if enqueue := c.record(ctx, in, l, result); enqueue != nil {
				enqueue()
			}
		})
		select {
		case <-ctx.Done():
		case <-servicesChanged:
		case <-time.After(wait.Jitter(l.check.Interval, jitter)):
		}
	}
}

// record returns the instance's callback if the result differs from the last.
func (c *Checker) record(ctx context.Context, in *instance, l *loop, result Result) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil || l.result != nil && *l.result == result {
		return nil
	}
	l.result = &result
	return in.enqueue
}

// withSemaphores calls do with one slot of each semaphore, unless ctx ends first.
func withSemaphores(ctx context.Context, needed []semaphore, do func()) {
	if len(needed) == 0 {
		do()
		return
	}
	select {
	case needed[0] <- struct{}{}:
		withSemaphores(ctx, needed[1:], do)
		<-needed[0]
	case <-ctx.Done():
	}
}
