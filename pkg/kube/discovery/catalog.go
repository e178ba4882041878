// Package discovery knows which kinds the API server serves, and asks it again only when that may have changed.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/openapi"
)

// Kind is one served version of a kind.
type Kind struct {
	GVK        schema.GroupVersionKind
	Resource   schema.GroupVersionResource
	Namespaced bool
	// Scalable says that the kind has the scale subresource.
	Scalable bool
}

// ErrNotServed means that the API server has answered, and does not know the kind.
var ErrNotServed = errors.New("the cluster does not serve it")

const (
	// retryAfter is the pause after a discovery that failed.
	retryAfter = 5 * time.Second
	// freshFor is the least time between two discoveries of all kinds that are caused by unknown ones.
	freshFor = 200 * time.Millisecond
	// Discovery usually shows a new CRD after usualLag. A busy API server, or one of several, may need up to
	// maxLag.
	usualLag = 300 * time.Millisecond
	maxLag   = 3 * time.Second
	// patience is how long after LimitWaits a request is waited for, and briefPatience the same for one whose
	// answer is not needed.
	patience      = 3 * time.Second
	briefPatience = 500 * time.Millisecond
)

// Catalog maps kinds to resources.
type Catalog struct {
	discovery discovery.DiscoveryInterfaceWithContext
	schemas   *openapi.Store
	current   atomic.Pointer[snapshot]
	stale     chan struct{}

	// refreshing runs the discoveries of all kinds, and asking those of one group version.
	refreshing              await.Shared[struct{}, struct{}]
	asking                  await.Shared[schema.GroupVersion, *metav1.APIResourceList]
	patience, briefPatience time.Duration

	mu        sync.Mutex
	listeners []func()
}

type snapshot struct {
	taken     time.Time
	kinds     map[schema.GroupVersionKind]Kind
	preferred map[schema.GroupKind]Kind
	failed    map[schema.GroupVersion]error
	capabilities
}

// NewCatalog reads the served kinds.
func NewCatalog(client discovery.DiscoveryInterfaceWithContext) (*Catalog, error) {
	c := &Catalog{discovery: client, schemas: openapi.NewStore(client.RESTClient()), stale: make(chan struct{}, 1)}
	c.current.Store(&snapshot{})
	return c, c.refresh(context.Background(), await.Terms{})
}

// LimitWaits is for a catalog that serves many tenants: a caller then gets an error soon from an API that hangs,
// instead of waiting for the request to time out. Call it before any use.
func (c *Catalog) LimitWaits() {
	c.patience, c.briefPatience = patience, briefPatience
	c.schemas.LimitWaits()
}

// Schemas returns the store of the kinds' schemas, which is nil for an offline catalog.
func (c *Catalog) Schemas() *openapi.Store { return c.schemas }

// OnChange registers a function to call after kinds appear or go.
func (c *Catalog) OnChange(listener func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, listener)
}

// Invalidate asks for the kinds to be read again soon.
func (c *Catalog) Invalidate() {
	select {
	case c.stale <- struct{}{}:
	default:
	}
}

// NeedLeaderElection is false, since admission needs kinds on every replica.
func (c *Catalog) NeedLeaderElection() bool { return false }

// Start reads the kinds again after each call of Invalidate, until ctx ends.
func (c *Catalog) Start(ctx context.Context) error {
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.stale:
			again = time.After(maxLag)
		case <-again:
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(usualLag):
		}
		if err := c.refresh(ctx, await.Terms{Since: time.Now()}); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Discovery failed; keeping the kinds last seen")
			time.AfterFunc(retryAfter, c.Invalidate)
		}
	}
}

// Find returns one version of a kind. On a miss it asks the server again.
func (c *Catalog) Find(gvk schema.GroupVersionKind) (Kind, error) {
	return c.FindWithin(context.Background(), gvk)
}

// FindWithin is Find for a caller that stops waiting for the server when ctx ends.
func (c *Catalog) FindWithin(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	if c.discovery == nil {
		return c.current.Load().assume(gvk), nil
	}
	if kind, ok := c.current.Load().kinds[gvk]; ok {
		return kind, nil
	}
	if time.Since(c.current.Load().taken) >= freshFor {
		// If the list of all kinds is slow, the kind's own group version may still answer.
		if err := c.refresh(ctx, await.Terms{Patience: c.briefPatience}); err != nil && !errors.Is(err, await.ErrNoAnswer) {
			return Kind{}, err
		}
	}
	if kind, ok := c.current.Load().kinds[gvk]; ok {
		return kind, nil
	}
	kind, err := c.findUnlisted(ctx, gvk)
	if err != nil {
		return Kind{}, fmt.Errorf("kind %s of %s: %w", gvk.Kind, gvk.GroupVersion(), err)
	}
	return kind, nil
}

// findUnlisted looks for a kind that the last discovery did not show. That discovery may be older than the kind,
// and the server's list lags behind its APIs. Callers fall back, prune and freeze on ErrNotServed, so only an
// answer for the kind's own group version may lead to it.
func (c *Catalog) findUnlisted(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	served, err := c.serves(ctx, gvk)
	if err != nil {
		return Kind{}, fmt.Errorf("its API is unavailable: %w", err)
	}
	if !served {
		if other, ok := c.current.Load().preferred[gvk.GroupKind()]; ok {
			return Kind{}, fmt.Errorf("%w; use %s", ErrNotServed, other.GVK.GroupVersion())
		}
		return Kind{}, fmt.Errorf("%w; check the spelling, or install its CRD", ErrNotServed)
	}
	if err := c.refresh(ctx, await.Terms{Since: time.Now(), Patience: c.patience}); err != nil {
		return Kind{}, err
	}
	if kind, ok := c.current.Load().kinds[gvk]; ok {
		return kind, nil
	}
	c.Invalidate()
	return Kind{}, errors.New("the cluster has begun to serve it, and its discovery does not list it yet")
}

// serves asks for the kinds of one group version, unless that is known to fail.
func (c *Catalog) serves(ctx context.Context, gvk schema.GroupVersionKind) (bool, error) {
	if err := c.current.Load().failed[gvk.GroupVersion()]; err != nil {
		return false, err
	}
	// Tenants write these names, and they become a URL's path. The core group, which has no name, gains no kinds.
	if len(validation.IsDNS1123Subdomain(gvk.Group)) > 0 || len(validation.IsDNS1123Label(gvk.Version)) > 0 {
		return false, nil
	}
	terms := await.Terms{Since: time.Now(), Patience: c.patience}
	list, err := c.asking.Do(ctx, gvk.GroupVersion(), terms, func(ctx context.Context) (*metav1.APIResourceList, error) {
		return c.discovery.ServerResourcesForGroupVersionWithContext(ctx, gvk.GroupVersion().String())
	})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool {
		return r.Kind == gvk.Kind && !strings.Contains(r.Name, "/")
	}), nil
}

// Nearest returns this version of a kind or, if that is no longer served, the preferred one. It sends
// no request for a kind that is known to be gone.
func (c *Catalog) Nearest(gvk schema.GroupVersionKind) (Kind, error) {
	now := c.current.Load()
	if kind, ok := now.kinds[gvk]; ok {
		return kind, nil
	}
	if kind, ok := now.preferred[gvk.GroupKind()]; ok {
		return kind, nil
	}
	if now.failed[gvk.GroupVersion()] != nil {
		return c.Find(gvk)
	}
	return Kind{}, fmt.Errorf("kind %s: %w", gvk.GroupKind(), ErrNotServed)
}

// ForResource returns the preferred version of a resource's kind.
func (c *Catalog) ForResource(resource schema.GroupResource) (Kind, bool) {
	for _, kind := range c.current.Load().preferred {
		if kind.Resource.GroupResource() == resource {
			return kind, true
		}
	}
	return Kind{}, false
}

// refresh has all kinds read again. That goes on in the background if the caller stops waiting.
func (c *Catalog) refresh(ctx context.Context, terms await.Terms) error {
	_, err := c.refreshing.Do(ctx, struct{}{}, terms, func(ctx context.Context) (struct{}, error) { return struct{}{}, c.discover(ctx) })
	if err != nil {
		return fmt.Errorf("discovering the cluster's kinds: %w", err)
	}
	return nil
}

func (c *Catalog) discover(ctx context.Context) error {
	last := c.current.Load()
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return err
	}
	version, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return fmt.Errorf("asking for the cluster's version: %w", err)
	}
	next := newSnapshot(groups, lists, failed, last)
	next.capabilities = newCapabilities(version.GitVersion, lists, failed, last.capabilities)
	c.current.Store(next)
	if !maps.Equal(last.kinds, next.kinds) || !last.equal(next.capabilities) {
		c.mu.Lock()
		listeners := c.listeners
		c.mu.Unlock()
		for _, listener := range listeners {
			listener()
		}
	}
	return nil
}

func newSnapshot(groups []*metav1.APIGroup, lists []*metav1.APIResourceList, failed map[schema.GroupVersion]error, last *snapshot) *snapshot {
	s := &snapshot{
		taken:     time.Now(),
		kinds:     map[schema.GroupVersionKind]Kind{},
		preferred: map[schema.GroupKind]Kind{},
		failed:    failed,
	}
	// A group that fails to answer keeps its kinds, so that a short outage is not taken for their removal.
	for gvk, kind := range last.kinds {
		if failed[gvk.GroupVersion()] != nil {
			s.kinds[gvk] = kind
		}
	}
	for _, list := range lists {
		gv, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			continue
		}
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				gvk := gv.WithKind(resource.Kind)
				s.kinds[gvk] = Kind{
					GVK: gvk, Resource: gv.WithResource(resource.Name), Namespaced: resource.Namespaced,
					Scalable: slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Name+"/scale" }),
				}
			}
		}
	}
	for gvk, kind := range s.kinds {
		best, seen := s.preferred[gvk.GroupKind()]
		if !seen || rank(groups, gvk) < rank(groups, best.GVK) {
			s.preferred[gvk.GroupKind()] = kind
		}
	}
	return s
}

// rank is a version's place in its group's order of preference.
func rank(groups []*metav1.APIGroup, gvk schema.GroupVersionKind) int {
	for _, group := range groups {
		if group.Name != gvk.Group {
			continue
		}
		if i := slices.IndexFunc(group.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.Version == gvk.Version }); i >= 0 {
			return i
		}
		return len(group.Versions)
	}
	return 0
}
