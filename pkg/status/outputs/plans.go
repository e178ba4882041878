package outputs

import (
	"crypto/sha256"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/lru"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const keptPlans = 64

// Plans compiles a Template's declared status once for all of its instances, and watches the ConfigMap
// that it includes. It is safe for concurrent use, by one caller for each subscriber.
type Plans struct {
	hub      *watch.Hub
	compiled *lru.Cache

	mu      sync.Mutex
	watches map[string]*watch.Set
}

type compiled struct {
	plan *fields.Plan
	err  error
}

// NewPlans returns Plans that read ConfigMaps through hub.
func NewPlans(hub *watch.Hub) *Plans {
	return &Plans{hub: hub, compiled: lru.New(keptPlans), watches: map[string]*watch.Set{}}
}

// For returns a Template's plan, or nil if it declares no status. The subscriber is enqueued when the included
// ConfigMap changes, and after an *await.Error. Any other error is for the Template's publisher.
func (ps *Plans) For(template *v2alpha1.Template, subscriber watch.Subscriber) (*fields.Plan, error) {
	spec := template.Spec.Status
	if spec == nil || spec.IncludeFrom == nil {
		ps.Forget(subscriber.Key)
	}
	if spec == nil {
		return nil, nil
	}
	inputs := []any{spec}
	var source *object.Live
	if spec.IncludeFrom != nil {
		var err error
		if source, err = ps.configMap(template.Namespace, spec.IncludeFrom.Name, subscriber); await.Pending(err) {
			return nil, err
		} else if err != nil {
			return nil, messages.Under("spec.status.includeFrom", err)
		}
		inputs = append(inputs, source.UID, source.ResourceVersion)
	}
	key := sha256.Sum256(object.Encode(inputs))
	cached, _ := ps.compiled.Get(key)
	outcome, known := cached.(compiled)
	if !known {
		outcome.plan, outcome.err = Compile(spec, source)
		ps.compiled.Add(key, outcome)
	}
	return outcome.plan, outcome.err
}

// Forget ends a subscriber's watch, if it has one.
func (ps *Plans) Forget(subscriber string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if watches := ps.watches[subscriber]; watches != nil {
		watches.Close()
		delete(ps.watches, subscriber)
	}
}

func (ps *Plans) configMap(namespace, name string, subscriber watch.Subscriber) (*object.Live, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	watches := ps.watches[subscriber.Key]
	if watches == nil {
		watches = ps.hub.NewSet(subscriber)
		ps.watches[subscriber.Key] = watches
	}
	target := watch.Target{Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: namespace, Name: name}
	watches.Retain(func(open watch.Target) bool { return open == target })
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q is not a ConfigMap's name", name)
	}
	informer, err := watches.Open(target)
	if err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", namespace, name, rbac.Explain(err, target.Resource.GroupResource()))
	}
	if live := informer.Get(namespace, name); live != nil {
		return live, nil
	}
	return nil, fmt.Errorf("ConfigMap %s/%s does not exist; create it, or correct the name", namespace, name)
}

// Compile returns the plan of a declared status. source is the ConfigMap of its includeFrom, if it has one.
func Compile(spec *v2alpha1.StatusSpec, source *object.Live) (*fields.Plan, error) {
	var included []v2alpha1.StatusField
	if source != nil {
		key := spec.IncludeFrom.Key
		text, found, _ := unstructured.NestedString(source.Decode().Object, "data", key)
		if !found {
			return nil, messages.Under("spec.status.includeFrom", fmt.Errorf("%s has no key %q; add it, or correct the key", source.ID, key))
		}
		var err error
		if included, err = fields.ParseInclude([]byte(text)); err != nil {
			return nil, messages.Under("spec.status.includeFrom", fmt.Errorf("key %q of %s: %w", key, source.ID, err))
		}
	}
	plan, err := fields.Compile(spec, included)
	return plan, messages.Under("spec.status", err)
}
