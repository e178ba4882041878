// Package v1alpha1 serves the API templates.stakater.com/v1alpha1. Its unit of work is a placement: one
// instance's Template in one namespace, which it hands to the engine. A TemplateInstance has one placement.
// A ClusterTemplateInstance has a fleet of them, which are its members.
package v1alpha1

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
)

// Reconciler reconciles both kinds of instance.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Events    eventsclient.EventsGetter
	Engine    *engine.Engine
	// Watches serves the sources of copies, and the Secrets of chart repositories.
	Watches        *watch.Hub
	ResyncInterval time.Duration
	Workers        int

	instanceQueue, memberQueue, fleetQueue *queue
	claims                                 claims

	mu         sync.Mutex
	placements map[v1spec.Placement]*placementState
	fleets     map[string]*fleet
}

// metadataOf returns an empty object by which to read or patch an instance without fetching its status.
func metadataOf(kind string, instance client.Object) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: instance.GetNamespace(), Name: instance.GetName()},
	}
}

// writeStatus replaces the status of the instance with this UID, whatever has become of its spec.
func (r *Reconciler) writeStatus(ctx context.Context, kind string, instance client.Object, encoded []byte) error {
	return r.Client.Status().Patch(ctx, metadataOf(kind, instance), status.Patch(instance.GetUID(), encoded))
}

func controllerReference(kind string, owner client.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, v1alpha1.GroupVersion.WithKind(kind))
}

// template returns the cache's own copy, which must not be changed.
func (r *Reconciler) template(ctx context.Context, name string) (*v1alpha1.Template, error) {
	template := &v1alpha1.Template{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: name}, template, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) || template.DeletionTimestamp != nil {
		return nil, &v1spec.Error{Reason: v1alpha1.ReasonTemplateNotFound, Err: errors.New(missingTemplate(name))}
	}
	return template, err
}

func missingTemplate(name string) string {
	return fmt.Sprintf("Template %q does not exist; create it first, or name another in spec.template", name)
}

// namespace returns the cache's own copy, or nil if there is none.
func (r *Reconciler) namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return namespace, nil
}
