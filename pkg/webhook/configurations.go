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
	Cache  client.Reader
	Writer admissionclient.ValidatingWebhookConfigurationInterface
	Kinds  *discovery.Catalog
	// Disabled says that the manager neither checks authors nor guards objects.
	Disabled bool
	// URL is where the manager is reached. Without one, the first configuration is the installer's to create.
	URL string
	// CABundle returns the roots of the serving certificate, or nothing if they are not known.
	CABundle func() []byte
	// Operator is the operator's own user name.
	Operator string
	Exempt   []string
	FailOpen bool
	// Further holds more webhooks, by the path that serves each, which are kept beside the strict guard's.
	Further map[string]*apply.ValidatingWebhookApplyConfiguration

	mu        sync.Mutex
	condition metav1.Condition
	covered   resources
	// next is closed when the next Sync ends.
	next      chan struct{}
	listeners []func()
	read      atomic.Int64
}

// Enabled reports whether the manager serves webhooks.
func (k *Configurations) Enabled() bool { return !k.Disabled }

// Condition says whether strict mode is enforced. Its status is empty until the first Sync has ended.
func (k *Configurations) Condition() metav1.Condition {
	if k.Disabled {
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonWebhooksDisabled,
			Message: "strict acts as revert, because the operator runs with --enable-webhooks=false"}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.condition
}

// Read returns how many instances the last Sync looked at.
func (k *Configurations) Read() int { return int(k.read.Load()) }

// OnChange registers a function to call when Condition changes.
func (k *Configurations) OnChange(listener func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.listeners = append(k.listeners, listener)
}

// Pending returns nil if the guard covers these kinds, or cannot. Otherwise it returns a channel that
// closes when it is worth asking again.
func (k *Configurations) Pending(gvks []schema.GroupVersionKind) <-chan struct{} {
	wanted := k.resolve(gvks)
	k.mu.Lock()
	defer k.mu.Unlock()
	covered := k.condition.Status == metav1.ConditionTrue
	for resource := range wanted {
		_, has := k.covered[resource]
		covered = covered && has
	}
	if covered || k.condition.Status == metav1.ConditionFalse {
		return nil
	}
	if k.next == nil {
		k.next = make(chan struct{})
	}
	return k.next
}

// Sync brings the configurations up to date, and sends nothing if they are.
func (k *Configurations) Sync(ctx context.Context) error {
	firsts, err := k.syncFirst(ctx)
	if k.Disabled {
		return err
	}
	var guarded resources
	if err == nil {
		guarded, err = k.guarded(ctx)
	}
	if err == nil {
		_, err = k.apply(ctx, k.strict(firsts, guarded))
	}
	condition := metav1.Condition{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonWebhookActive,
		Message: "edits and deletions of rendered objects are refused at admission"}
	if err != nil {
		condition = metav1.Condition{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonWebhookUnavailable,
			Message: "strict acts as revert: " + err.Error()}
	}

	k.mu.Lock()
	changed, listeners := condition != k.condition, k.listeners
	k.condition, k.covered = condition, guarded
	if k.next != nil {
		close(k.next)
		k.next = nil
	}
	k.mu.Unlock()
	for _, listener := range listeners {
		if changed {
			listener()
		}
	}
	return err
}

// guarded derives the rules from stored status, so that a restart never narrows them.
func (k *Configurations) guarded(ctx context.Context) (resources, error) {
	strict, err := spec.Strict(ctx, k.Cache)
	if err != nil {
		return nil, err
	}
	tracked, read := sets.Set[string]{}, 0
	for i := range strict {
		instances, err := spec.Instances(ctx, k.Cache, &strict[i])
		if err != nil {
			return nil, err
		}
		read += len(instances)
		for j := range instances {
			tracked.Insert(instances[j].Status.TrackedGVKs...)
		}
	}
	k.read.Store(int64(read))
	return k.resolve(discovery.ParseGVKs(sets.List(tracked))), nil
}

// resolve picks the most mature of the versions in which a kind is rendered.
func (k *Configurations) resolve(gvks []schema.GroupVersionKind) resources {
	found := resources{}
	for _, gvk := range gvks {
		kind, err := k.Kinds.Nearest(gvk)
		other, seen := found[kind.Resource.GroupResource()]
		if err == nil && (!seen || version.CompareKubeAwareVersionStrings(kind.GVK.Version, other.GVK.Version) > 0) {
			found[kind.Resource.GroupResource()] = kind
		}
	}
	return found
}
