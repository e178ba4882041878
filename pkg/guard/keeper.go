package guard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kinds"
	"github.com/templateoperator/template-operator/pkg/object"
	"github.com/templateoperator/template-operator/pkg/templates"
)

// Keeper writes the webhook configurations, and knows what they cover.
type Keeper struct {
	Cache  client.Reader
	Writer admissionclient.ValidatingWebhookConfigurationInterface
	Kinds  *kinds.Catalog
	// Disabled says that the manager serves no webhooks.
	Disabled bool
	// URL is where the manager is reached. Without one, the first configuration is the installer's to create.
	URL string
	// CABundle returns the roots of the serving certificate. It is nil if somebody else publishes them.
	CABundle func() []byte
	// Operator is the operator's own user name.
	Operator string
	Exempt   []string
	FailOpen bool
	// Further holds more webhooks, by the path that serves each, which are kept beside the strict guard's.
	Further map[string]*apply.ValidatingWebhookApplyConfiguration

	// written holds the last apply of each configuration. Only Sync touches it.
	written map[string]write

	mu        sync.Mutex
	condition metav1.Condition
	covered   resources
	// next is closed when the next Sync ends.
	next      chan struct{}
	listeners []func()
}

type write struct {
	sent   []byte
	answer *admissionv1.ValidatingWebhookConfiguration
}

var errNoFirst = errors.New("no ValidatingWebhookConfiguration has the webhook " + authorsWebhook +
	", so authors go unchecked; install config/webhook, or outside a cluster pass --webhook-url")

// Enabled reports whether the manager serves webhooks.
func (k *Keeper) Enabled() bool { return !k.Disabled }

// Condition says whether strict mode is enforced. Its status is empty until the first Sync has ended.
func (k *Keeper) Condition() metav1.Condition {
	if k.Disabled {
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonWebhooksDisabled,
			Message: "strict acts as revert, because the operator runs with --enable-webhooks=false"}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.condition
}

// OnChange registers a function to call when Condition changes.
func (k *Keeper) OnChange(listener func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.listeners = append(k.listeners, listener)
}

// Pending returns nil if the guard covers these kinds, or cannot. Otherwise it returns a channel that
// closes when it is worth asking again.
func (k *Keeper) Pending(gvks []schema.GroupVersionKind) <-chan struct{} {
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
func (k *Keeper) Sync(ctx context.Context) error {
	guarded, err := k.guarded(ctx)
	var first *admissionv1.ValidatingWebhookConfiguration
	if err == nil {
		first, err = k.syncFirst(ctx)
	}
	if err == nil {
		_, err = k.apply(ctx, k.strict(first, guarded))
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
func (k *Keeper) guarded(ctx context.Context) (resources, error) {
	strict, err := templates.Strict(ctx, k.Cache)
	if err != nil {
		return nil, err
	}
	var tracked []string
	for i := range strict {
		instances, err := templates.Instances(ctx, k.Cache, &strict[i])
		if err != nil {
			return nil, err
		}
		for j := range instances {
			tracked = append(tracked, instances[j].Status.TrackedGVKs...)
		}
	}
	slices.Sort(tracked)
	return k.resolve(kinds.ParseAll(slices.Compact(tracked))), nil
}

func (k *Keeper) resolve(gvks []schema.GroupVersionKind) resources {
	found := resources{}
	for _, gvk := range gvks {
		if kind, err := k.Kinds.Nearest(gvk); err == nil {
			found[kind.Resource.GroupResource()] = kind
		}
	}
	return found
}

func (k *Keeper) syncFirst(ctx context.Context) (*admissionv1.ValidatingWebhookConfiguration, error) {
	if k.URL != "" {
		return k.apply(ctx, authors(k.URL, k.CABundle()))
	}
	all := &admissionv1.ValidatingWebhookConfigurationList{}
	if err := k.Cache.List(ctx, all); err != nil {
		return nil, err
	}
	candidates := slices.DeleteFunc(all.Items, func(c admissionv1.ValidatingWebhookConfiguration) bool {
		return authorsIndex(&c) < 0 || c.DeletionTimestamp != nil
	})
	if len(candidates) == 0 {
		return nil, errNoFirst
	}
	// An upgrade has two for a while, of which the newer stays.
	first := slices.MaxFunc(candidates, func(a, b admissionv1.ValidatingWebhookConfiguration) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	reach := &first.Webhooks[authorsIndex(&first)].ClientConfig
	if k.CABundle == nil || bytes.Equal(reach.CABundle, k.CABundle()) {
		return &first, nil
	}
	// The UID keeps this from creating the configuration again after an uninstall.
	return k.Writer.Apply(ctx, apply.ValidatingWebhookConfiguration(first.Name).WithUID(first.UID).WithWebhooks(
		apply.ValidatingWebhook().WithName(authorsWebhook).WithClientConfig(apply.WebhookClientConfig().WithCABundle(k.CABundle()...))), forced)
}

var forced = metav1.ApplyOptions{FieldManager: object.FieldManager, Force: true}

func (k *Keeper) apply(ctx context.Context, desired *apply.ValidatingWebhookConfigurationApplyConfiguration) (*admissionv1.ValidatingWebhookConfiguration, error) {
	name, sent := *desired.Name, object.Encode(desired)
	live, last := &admissionv1.ValidatingWebhookConfiguration{}, k.written[name]
	if k.Cache.Get(ctx, client.ObjectKey{Name: name}, live) == nil && bytes.Equal(sent, last.sent) &&
		live.ResourceVersion == last.answer.ResourceVersion {
		return live, nil
	}
	answer, err := k.Writer.Apply(ctx, desired, forced)
	if err != nil {
		return nil, fmt.Errorf("writing ValidatingWebhookConfiguration %s: %w", name, err)
	}
	if k.written == nil {
		k.written = map[string]write{}
	}
	k.written[name] = write{sent: sent, answer: answer}
	return answer, nil
}

// Withdraw removes the configurations that an earlier run made, which would otherwise refuse requests
// that nobody is there to answer. An installer's configuration is left to the installer.
func (k *Keeper) Withdraw(ctx context.Context) error {
	err := client.IgnoreNotFound(k.Writer.Delete(ctx, strictConfiguration, metav1.DeleteOptions{}))
	first, getErr := k.Writer.Get(ctx, authorsConfiguration, metav1.GetOptions{})
	if getErr == nil && authorsIndex(first) >= 0 && first.Webhooks[authorsIndex(first)].ClientConfig.URL != nil {
		getErr = k.Writer.Delete(ctx, authorsConfiguration, metav1.DeleteOptions{})
	}
	return errors.Join(err, client.IgnoreNotFound(getErr))
}
