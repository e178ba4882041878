package typed

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// finalize deletes the instance of a deleted object, and lets the object go once that is gone. An object that goes
// only because its CRD does leaves its instance behind.
func (r *Reconciler) finalize(ctx context.Context, s *scope) (err error) {
	if !s.hasFinalizer() {
		return nil
	}
	if s.instance == nil {
		// The cache may not show yet an instance that has just been made.
		if s.instance, err = s.findInstance(ctx, r.APIReader); err != nil {
			return err
		}
	}
	switch {
	case s.instance == nil || r.checkOwner(s) != nil || s.goesWithCRD():
		return r.removeFinalizer(ctx, s)
	case s.instance.DeletionTimestamp == nil:
		return r.deleteInstance(ctx, s)
	case status.Condition(s.instance.Status.Conditions, v2alpha1.ConditionDeleting).Type != "":
		return s.awaitTeardown("")
	}
	return nil
}

// goesWithCRD reports whether a deleted object's CRD is being deleted, or has been since. If somebody removes the finalizer
// of a deleted CRD, its objects stay in storage, and come back with the next CRD of that name.
func (s *scope) goesWithCRD() bool {
	typed, defined := s.live.Decode(), s.kind.crd.CreationTimestamp.Time
	// The times are whole seconds, so the deletion alone could not tell an object that lived for a moment under a new CRD.
	outlived := typed.GetCreationTimestamp().Time.Before(defined) && !typed.GetDeletionTimestamp().After(defined)
	return outlived || s.kind.crd.DeletionTimestamp != nil
}

func (r *Reconciler) deleteInstance(ctx context.Context, s *scope) error {
	if s.recheckAfter = s.lastWrite.Delay(); s.recheckAfter > 0 {
		return nil
	}
	s.recheckAfter = await.CacheDelay
	// The server marks a CRD as deleted before it deletes any object, but the two watches keep no order between them.
	// If the CRD has changed, its own event enqueues the object again.
	crd := CRDMetadata()
	if err := r.APIReader.Get(ctx, client.ObjectKeyFromObject(s.kind.crd), crd); err != nil || crd.UID != s.kind.crd.UID || crd.DeletionTimestamp != nil {
		return err
	}
	if err := r.Client.Delete(ctx, s.instance.DeepCopy(), client.Preconditions{UID: &s.instance.UID}); err != nil {
		if await.IsOutdated(err) {
			return err
		}
		return &failure{v2alpha1.ReasonInstanceWriteFailed, fmt.Errorf("deleting TemplateInstance %s: %w", client.ObjectKeyFromObject(s.instance), err)}
	}
	log.FromContext(ctx).Info("Deleted the instance of a deleted object", "instance", s.instance.Name)
	s.lastWrite.Sent(s.instance.ResourceVersion)
	return nil
}

func (r *Reconciler) removeFinalizer(ctx context.Context, s *scope) error {
	_, err := s.setFinalizers(ctx, slices.DeleteFunc(slices.Clone(s.live.Finalizers), func(name string) bool { return name == typedkind.Finalizer }))
	return err
}

// awaitTeardown returns the failure of an object whose instance is being deleted.
func (s *scope) awaitTeardown(afterwards string) error {
	name := client.ObjectKeyFromObject(s.instance)
	if blocked := status.Condition(s.instance.Status.Conditions, v2alpha1.ConditionDeleting); blocked.Type != "" {
		return &failure{blocked.Reason, fmt.Errorf("TemplateInstance %s is being deleted: %s%s", name, blocked.Message, afterwards)}
	}
	return &failure{v2alpha1.ReasonWaiting, fmt.Errorf("TemplateInstance %s is being deleted%s", name, afterwards)}
}
