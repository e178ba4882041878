package instance

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// saveAhead stores the engine's state before the work that it describes, and returns once the strict
// webhook covers it. Whatever is applied next can then be found and removed again, even after a crash.
func (r *Reconciler) saveAhead(ctx context.Context, s *scope, ahead engine.State) error {
	if err := r.writeMetadata(ctx, s, ahead.SearchedKinds()); err != nil {
		return err
	}
	err := r.writeAhead(ctx, s, func(next *v2alpha1.TemplateInstanceStatus) {
		next.TrackedGVKs, next.Hooks = ahead.Kinds, (*v2alpha1.HookStatus)(ahead.Hooks)
	})
	if err != nil {
		return err
	}
	return r.awaitWebhook(ctx, s)
}

// awaitWebhook holds a strict instance until the webhook covers its kinds, so that none of its objects is
// ever unprotected. If the webhook cannot be had, the instance goes on as under revert.
func (r *Reconciler) awaitWebhook(ctx context.Context, s *scope) error {
	for s.state.engine.Inventory.Owner().Strict {
		updated := r.Webhooks.Pending(discovery.ParseGVKs(s.instance.Status.TrackedGVKs))
		if updated == nil {
			break
		}
		if !await.Briefly(ctx, updated, s.enqueueWithFleet()) {
			return await.For(await.Webhook, "the strict webhook to cover the instance's kinds")
		}
	}
	return nil
}

// writeAhead stores one part of the status in the middle of a reconcile.
func (r *Reconciler) writeAhead(ctx context.Context, s *scope, edit func(*v2alpha1.TemplateInstanceStatus)) error {
	ahead := s.instance.Status
	edit(&ahead)
	return r.writeStatus(ctx, s, &ahead)
}

// writeStatus replaces the status if it differs, with as much of next as can be stored.
func (r *Reconciler) writeStatus(ctx context.Context, s *scope, next *v2alpha1.TemplateInstanceStatus) error {
	if equality.Semantic.DeepEqual(&s.instance.Status, next) {
		return nil
	}
	encoded := object.Encode(next)
	if len(encoded) > status.Small {
		next = fitStatus(s.instance, next)
		if equality.Semantic.DeepEqual(&s.instance.Status, next) {
			return nil
		}
		encoded = object.Encode(next)
	}
	answer := s.metadata()
	if err := r.Client.Status().Patch(ctx, answer, status.Patch(s.instance.UID, encoded)); err != nil {
		return err
	}
	if answer.Generation != s.instance.Generation || !maps.Equal(answer.Labels, s.instance.Labels) ||
		!maps.Equal(answer.Annotations, s.instance.Annotations) || !slices.Equal(answer.Finalizers, s.instance.Finalizers) {
		// The rest of this reconcile keeps to the spec that it began with, and the edit gets the next.
		s.state.enqueue(triggerInstance, await.PriorityNormal)
	}
	r.reportStatusChange(ctx, s.instance, s.instance.Status.Conditions, next.Conditions)
	s.instance.Status = *next.DeepCopy()
	s.takeMetadata(answer)
	return nil
}

// writeMetadata gives the instance its finalizer, and the annotations that outlive its status, in one
// patch and only if they differ.
func (r *Reconciler) writeMetadata(ctx context.Context, s *scope, kinds []string) error {
	next := s.metadata()
	if len(kinds) > 0 {
		controllerutil.AddFinalizer(next, v2alpha1.InstanceFinalizer)
	}
	for key, value := range map[string]string{
		v2alpha1.TrackedGVKsAnnotation: strings.Join(kinds, ","),
		v2alpha1.FrozenAnnotation:      s.frozen,
	} {
		if value == "" {
			delete(next.Annotations, key)
		} else {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
		}
	}
	return r.patchMetadata(ctx, s, next)
}

// metadata returns a copy of that part of the instance. Writing through it spares both ends the encoding
// of the rest in the answer.
func (s *scope) metadata() *metav1.PartialObjectMetadata {
	part := &metav1.PartialObjectMetadata{ObjectMeta: *s.instance.ObjectMeta.DeepCopy()}
	part.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
	return part
}

func (r *Reconciler) patchMetadata(ctx context.Context, s *scope, next *metav1.PartialObjectMetadata) error {
	if maps.Equal(next.Annotations, s.instance.Annotations) && slices.Equal(next.Finalizers, s.instance.Finalizers) {
		return nil
	}
	if err := r.Client.Patch(ctx, next, client.MergeFromWithOptions(s.metadata(), client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	s.takeMetadata(next)
	return nil
}

// takeMetadata keeps the typed object's mark that the reconcile began with. A newer one has not been checked, and has a
// reconcile of its own to come.
func (s *scope) takeMetadata(answer *metav1.PartialObjectMetadata) {
	delete(answer.Annotations, typedkind.AnnotationMark)
	if mark, marked := s.instance.Annotations[typedkind.AnnotationMark]; marked {
		metav1.SetMetaDataAnnotation(&answer.ObjectMeta, typedkind.AnnotationMark, mark)
	}
	s.instance.ResourceVersion, s.instance.Annotations, s.instance.Finalizers = answer.ResourceVersion, answer.Annotations, answer.Finalizers
}
