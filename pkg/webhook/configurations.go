package webhook

import (
	"context"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/version"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// Configurations writes the webhook configurations, and knows what they cover.
type Configurations struct {
	Cache     client.Reader
	Instances spec.InstanceIndex
	Writer    admissionclient.ValidatingWebhookConfigurationInterface
	Kinds     *discovery.Catalog
	// Disabled says that the manager neither checks authors nor protects objects.
	Disabled bool
	// URL is where the manager is reached. Without one, the installer must create the authors configuration.
	URL string
	// CABundle returns the roots of the serving certificate, or nothing if they are not known.
	CABundle func() []byte
	// Operator is the operator's own user name.
	Operator string
	Exempt   []string
	FailOpen bool
	// Additional holds more webhooks, by the path that serves each, which are kept beside the strict webhook.
	Additional map[string]*apply.ValidatingWebhookApplyConfiguration

	mu        sync.Mutex
	condition metav1.Condition
	covered   resources
	// next is closed when the next Sync ends.
	next          chan struct{}
	listeners     []func()
	instanceCount atomic.Int64
	synced        atomic.Bool
}

// Enabled reports whether the manager serves webhooks.
func (c *Configurations) Enabled() bool { return !c.Disabled }

// Condition says whether strict mode is enforced. Its status is empty until the first Sync has ended.
func (c *Configurations) Condition() metav1.Condition {
	if c.Disabled {
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonWebhooksDisabled,
			Message: "strict acts as revert, because the operator runs with --enable-webhooks=false"}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.condition
}

// Synced reports whether a Sync has ended, with or without an error.
func (c *Configurations) Synced() bool { return c.synced.Load() }

// InstanceCount returns how many instances the last Sync looked at.
func (c *Configurations) InstanceCount() int { return int(c.instanceCount.Load()) }

// OnChange registers a function to call when Condition changes.
func (c *Configurations) OnChange(listener func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, listener)
}

// Pending returns nil if the strict webhook covers these kinds, or is unavailable. Otherwise it returns a channel
// that closes when it is worth asking again.
func (c *Configurations) Pending(gvks []schema.GroupVersionKind) <-chan struct{} {
	wanted := c.resolve(gvks)
	c.mu.Lock()
	defer c.mu.Unlock()
	covered := c.condition.Status == metav1.ConditionTrue
	for resource := range wanted {
		_, has := c.covered[resource]
		covered = covered && has
	}
	if covered || c.condition.Status == metav1.ConditionFalse {
		return nil
	}
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// Sync brings the configurations up to date, and sends nothing if they are.
func (c *Configurations) Sync(ctx context.Context) error {
	defer c.synced.Store(true)
	if c.Disabled {
		return c.syncDisabled(ctx)
	}
	authorsConfigs, err := c.syncAuthors(ctx)
	var protected resources
	if err == nil {
		protected, err = c.protectedResources(ctx)
	}
	if err == nil {
		_, err = c.apply(ctx, c.strict(authorsConfigs, protected))
	}
	condition := metav1.Condition{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonWebhookActive,
		Message: "edits and deletions of rendered objects are refused at admission"}
	if err != nil {
		condition = metav1.Condition{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonWebhookUnavailable,
			Message: "strict acts as revert: " + err.Error()}
	}

	c.mu.Lock()
	changed, listeners := condition != c.condition, c.listeners
	c.condition, c.covered = condition, protected
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
	c.mu.Unlock()
	if changed {
		for _, listener := range listeners {
			listener()
		}
	}
	return err
}

// protectedResources returns what strict instances render. It reads their stored status, so that a restart never
// narrows the rules.
func (c *Configurations) protectedResources(ctx context.Context) (resources, error) {
	strict, err := spec.Strict(ctx, c.Cache)
	if err != nil {
		return nil, err
	}
	tracked, read := sets.Set[string]{}, 0
	for i := range strict {
		instances := c.Instances.Of(&strict[i])
		read += len(instances)
		for _, instance := range instances {
			tracked.Insert(instance.Status.TrackedGVKs...)
		}
	}
	c.instanceCount.Store(int64(read))
	return c.resolve(discovery.ParseGVKs(sets.List(tracked))), nil
}

// resolve picks the most mature of the versions in which a kind is rendered.
func (c *Configurations) resolve(gvks []schema.GroupVersionKind) resources {
	found := resources{}
	for _, gvk := range gvks {
		kind, err := c.Kinds.Nearest(gvk)
		other, seen := found[kind.Resource.GroupResource()]
		if err == nil && (!seen || version.CompareKubeAwareVersionStrings(kind.GVK.Version, other.GVK.Version) > 0) {
			found[kind.Resource.GroupResource()] = kind
		}
	}
	return found
}
