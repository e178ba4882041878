package inventory

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

const (
	finalizerWorkers = 4
	// repairGrace gives an instance time to restore a lost label before the finalizer is removed.
	repairGrace = time.Second
)

// stuckFinalizer is an object on which our finalizer may be stuck. If item has no object, it stands for all
// objects of item's resource in the namespace.
type stuckFinalizer struct {
	item      Item
	namespace string
}

// tenant returns the namespace whose share of the workers the removal uses.
func (w stuckFinalizer) tenant() string {
	if w.item.Live == nil {
		return w.namespace
	}
	return w.item.ID.Namespace
}

func (s *Store) observe(target watch.Target, before, after *object.Live) {
	switch {
	case after != nil && after.Terminating && hasFinalizer(after):
		s.stuck.Add(stuckFinalizer{item: Item{Live: after, Resource: target.Resource}})
	case after == nil && !before.Terminating && hasFinalizer(before):
		// It cannot be gone while it has a finalizer, so it has lost the label that the watch selects.
		s.enqueueUnlabelled(Item{Live: before, Resource: target.Resource})
	}
}

func (s *Store) enqueueUnlabelled(item Item) {
	s.stuck.AddAfter(stuckFinalizer{item: item}, repairGrace)
}

// remaining matches one entry of the namespace controller's "configmaps. has 2 resource instances".
var remaining = regexp.MustCompile(`(\S+) has \d+ resource instances`)

// RemoveStuckFinalizers unblocks a terminating namespace that waits for our finalizer on objects that no watch
// shows: those without our label, or of a kind that no instance renders.
func (s *Store) RemoveStuckFinalizers(namespace *corev1.Namespace) {
	messages := map[corev1.NamespaceConditionType]string{}
	for _, condition := range namespace.Status.Conditions {
		messages[condition.Type] = condition.Message
	}
	if !strings.Contains(messages[corev1.NamespaceFinalizersRemaining], Finalizer) {
		return
	}
	for _, match := range remaining.FindAllStringSubmatch(messages[corev1.NamespaceContentRemaining], -1) {
		if kind, ok := s.kinds.ForResource(schema.ParseGroupResource(match[1])); ok {
			s.stuck.AddAfter(stuckFinalizer{item: Item{Resource: kind.Resource}, namespace: namespace.Name}, repairGrace)
		}
	}
}

// Start removes our finalizer from the objects whose deletion it would otherwise block, until ctx ends.
func (s *Store) Start(ctx context.Context) error {
	context.AfterFunc(ctx, s.stuck.ShutDown)
	var workers sync.WaitGroup
	for range s.stuck.Goroutines() {
		workers.Go(func() {
			for s.processNextStuckFinalizer(ctx) {
			}
		})
	}
	workers.Wait()
	return nil
}

var errNeeded = errors.New("its instance has yet to see it")

func (s *Store) processNextStuckFinalizer(ctx context.Context) bool {
	next, closed := s.stuck.Get()
	if closed {
		return false
	}
	defer s.stuck.Done(next)
	switch err := s.removeStuckFinalizer(ctx, next); {
	case err == nil:
		s.stuck.Forget(next)
	case errors.Is(err, errNeeded):
		s.stuck.AddRateLimited(next)
	default:
		log.FromContext(ctx).Error(err, "Could not remove the finalizer; will retry", "resource", next.item.Resource.String())
		s.stuck.AddRateLimited(next)
	}
	return true
}

func (s *Store) removeStuckFinalizer(ctx context.Context, w stuckFinalizer) error {
	if w.item.Live == nil {
		return s.searchNamespace(ctx, w.item.Resource, w.namespace)
	}
	item := w.item
	if !item.Terminating || s.stuck.NumRequeues(w) > 0 {
		fresh, err := s.Fetch(ctx, item.Resource, item.ID)
		if err != nil || fresh == nil {
			return err
		}
		item.Live = fresh
	}
	return s.retryOnConflict(ctx, item, func(item Item) error {
		watched := item.Labels.Has(LabelUID)
		if !hasFinalizer(item.Live) || (watched && !item.Terminating) {
			return nil
		}
		if watched && s.IsNeeded(item.Live) {
			return errNeeded
		}
		_, err := s.patch(ctx, item, metadataPatch{Finalizers: withoutFinalizer(item.Live)})
		return err
	})
}

func (s *Store) searchNamespace(ctx context.Context, resource schema.GroupVersionResource, namespace string) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.client.Resource(resource).Namespace(namespace).List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
		if u, ok := obj.(*unstructured.Unstructured); ok {
			s.observe(watch.Target{Resource: resource}, nil, object.Snapshot(u))
		}
		return nil
	})
	if isPermanentReadError(err) {
		return nil
	}
	return err
}
