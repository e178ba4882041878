package probe

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// services shows one check the Services of its namespace. They come from a shared watch, which starts
// at the first lookup, so that repeating a check costs the API server nothing.
type services struct {
	target  watch.Target
	watches *watch.Set
	// changed gets a token when the Services change.
	changed chan struct{}
}

func newServices(hub *watch.Hub, namespace string) *services {
	s := &services{
		target:  watch.Target{Resource: corev1.SchemeGroupVersion.WithResource("services"), Namespace: namespace},
		changed: make(chan struct{}, 1),
	}
	s.watches = hub.NewSet(watch.Subscriber{Key: "check/" + string(uuid.NewUUID()), Enqueue: func() {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}})
	return s
}

func (s *services) close() { s.watches.Close() }

func (s *services) list(ctx context.Context, name string) ([]corev1.Service, error) {
	informer, err := s.watches.Open(s.target)
	for ; await.Pending(err); informer, err = s.watches.Open(s.target) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.changed:
		}
	}
	if err != nil {
		return nil, err
	}
	var found []corev1.Service
	for _, live := range informer.List() {
		if name != "" && live.ID.Name != name {
			continue
		}
		var service corev1.Service
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Decode().Object, &service); err != nil {
			return nil, err
		}
		found = append(found, service)
	}
	return found, nil
}
