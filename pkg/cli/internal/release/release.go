// Package release takes the operator's finalizers and marks off a whole cluster, so that the operator
// can be removed and the workloads kept.
package release

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// maxConcurrentRequests bounds the requests in flight.
const maxConcurrentRequests = 8

// Cluster is the cluster to release.
type Cluster struct {
	http     *http.Client
	typed    *rbac.Typed
	metadata metadata.Interface
}

// Connect returns the cluster of a configuration.
func Connect(config *rest.Config) (c *Cluster, err error) {
	c = &Cluster{}
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	if c.typed, err = rbac.NewTyped(config, c.http); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfigAndClient(config, c.http)
	return c, err
}

// Plan is what a release has to do.
type Plan struct {
	Webhooks []string
	Objects  []Marked
	// Unsearched says which kinds could not be listed.
	Unsearched []error
}

// Marked is an object that has something of the operator's on it.
type Marked struct {
	ID       object.ID
	resource schema.GroupVersionResource
}

// Scan searches every kind, by its metadata alone. No selector would do: a finalizer may outlast the labels.
func (c *Cluster) Scan(ctx context.Context) (*Plan, error) {
	installed, err := webhook.Find(ctx, c.typed.Admission.ValidatingWebhookConfigurations())
	if err != nil {
		return nil, err
	}
	plan := &Plan{Webhooks: installed.Configurations}
	lists, err := c.typed.Discovery.ServerPreferredResources()
	if discovery.IsGroupDiscoveryFailedError(err) {
		plan.Unsearched = append(plan.Unsearched, err)
	} else if err != nil {
		return nil, fmt.Errorf("discovering the cluster's kinds: %w", err)
	}
	var mu sync.Mutex
	var searches errgroup.Group
	searches.SetLimit(maxConcurrentRequests)
	for _, list := range discovery.FilteredBy(discovery.ResourcePredicateFunc(mayHaveMarks), lists) {
		for _, served := range list.APIResources {
			gvk := schema.FromAPIVersionAndKind(list.GroupVersion, served.Kind)
			if gvk.Kind == "Event" && (gvk.Group == "" || gvk.Group == "events.k8s.io") {
				continue
			}
			searches.Go(func() error {
				found, err := c.search(ctx, gvk.GroupKind(), gvk.GroupVersion().WithResource(served.Name))
				mu.Lock()
				defer mu.Unlock()
				plan.Objects = append(plan.Objects, found...)
				if client.IgnoreNotFound(err) != nil {
					plan.Unsearched = append(plan.Unsearched, fmt.Errorf("listing %s: %w", gvk.GroupKind(), err))
				}
				return nil
			})
		}
	}
	err = searches.Wait()
	slices.SortFunc(plan.Objects, func(a, b Marked) int { return a.ID.Compare(b.ID) })
	slices.SortFunc(plan.Unsearched, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return plan, err
}

// mayHaveMarks accepts the verb delete in place of patch, which discovery leaves out while a kind's CRD is being
// deleted. That deletion may be waiting for our finalizers.
func mayHaveMarks(_ string, resource *metav1.APIResource) bool {
	return slices.Contains(resource.Verbs, "list") && (slices.Contains(resource.Verbs, "patch") || slices.Contains(resource.Verbs, "delete"))
}

func (c *Cluster) search(ctx context.Context, kind schema.GroupKind, resource schema.GroupVersionResource) (found []Marked, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.metadata.Resource(resource).List(ctx, options)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if live, ok := item.(*metav1.PartialObjectMetadata); ok && unmarked(live) != nil {
			found = append(found, Marked{object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: live.Namespace, Name: live.Name}, resource})
		}
		return nil
	})
	return found, err
}

// unmarked returns nil for an object that has nothing to take off.
func unmarked(live *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
	next := live.DeepCopy()
	inventory.Unmark(&next.ObjectMeta)
	// The label has a typed object's instance guarded. Its mark stays: without that, a later install would render the
	// instance under its own name, and replace its objects.
	delete(next.Labels, typedkind.LabelKind)
	if equality.Semantic.DeepEqual(live, next) {
		return nil
	}
	return next
}

// Release carries out a plan, and calls done, concurrently, for each object. It goes on past an object
// that it cannot release.
func (c *Cluster) Release(ctx context.Context, plan *Plan, done func()) error {
	// They go first: with no manager to answer them, they refuse every change to an object of a strict instance.
	for _, name := range plan.Webhooks {
		err := c.typed.Admission.ValidatingWebhookConfigurations().Delete(ctx, name, metav1.DeleteOptions{})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting ValidatingWebhookConfiguration %s: %w", name, err)
		}
	}
	errs := make([]error, len(plan.Objects))
	var patches errgroup.Group
	patches.SetLimit(maxConcurrentRequests)
	for i, marked := range plan.Objects {
		patches.Go(func() error {
			if err := c.unmark(ctx, marked); client.IgnoreNotFound(err) != nil {
				errs[i] = fmt.Errorf("%s: %w", marked.ID, err)
			} else {
				done()
			}
			return nil
		})
	}
	return errors.Join(patches.Wait(), errors.Join(errs...))
}

func (c *Cluster) unmark(ctx context.Context, marked Marked) error {
	objects := c.metadata.Resource(marked.resource).Namespace(marked.ID.Namespace)
	return retry.OnError(wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 10}, isRetriable, func() error {
		live, err := objects.Get(ctx, marked.ID.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		next := unmarked(live)
		if next == nil {
			return nil
		}
		patch := client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})
		body, err := patch.Data(next)
		if err == nil {
			_, err = objects.Patch(ctx, live.Name, patch.Type(), body, metav1.PatchOptions{FieldManager: object.FieldManager})
		}
		return err
	})
}

// isRetriable is true of a conflict, and of a call to one of our webhooks by an API server that has yet to
// learn that it is gone.
func isRetriable(err error) bool {
	return apierrors.IsConflict(err) || (apierrors.IsInternalError(err) && strings.Contains(err.Error(), ".stakater.com\""))
}
