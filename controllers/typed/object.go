package typed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// scope is what one reconcile knows of a typed object.
type scope struct {
	kind   *servedKind
	server dynamic.ResourceInterface
	// live is the newest version of the object that is known.
	live *object.Live
	// instance is the cache's own, and may be somebody else's. It is nil if there is none.
	instance  *v2alpha1.TemplateInstance
	lastWrite *await.LastWrite
	// recheckAfter is when to reconcile again if no event comes.
	recheckAfter time.Duration
	// denied is the request that RBAC has refused, if any.
	denied string
}

// failure is why a typed object has no instance whose status it could show.
type failure struct {
	reason string
	error
}

// Reconcile brings one typed object's instance and status up to date.
func (r *Reconciler) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	crd, name := splitKey(key)
	s := &scope{kind: r.kinds.get(crd)}
	if s.kind != nil {
		s.live = s.kind.objects.Get(key.Namespace, name)
	}
	var err error
	if s.live == nil {
		r.writes.Delete(key)
	} else {
		err = r.reconcile(ctx, key, s)
	}
	if r.kinds.setDenied(key, s.denied) && s.kind != nil {
		r.EnqueueTemplate(s.kind.Template, true)
	}
	switch {
	case await.IsOutdated(err):
		return ctrl.Result{RequeueAfter: await.CacheDelay}, nil
	case err != nil:
		return ctrl.Result{Priority: new(await.PriorityRetry)}, err
	}
	return ctrl.Result{RequeueAfter: s.recheckAfter}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, key ctrl.Request, s *scope) (err error) {
	s.server = r.Dynamic.Resource(s.kind.Resource()).Namespace(key.Namespace)
	if s.instance, err = s.findInstance(ctx, r.Client); err != nil {
		return err
	}
	stored, _ := r.writes.LoadOrStore(key, await.NewLastWrite())
	s.lastWrite, _ = stored.(*await.LastWrite)
	s.lastWrite.See(v2spec.VersionOf(s.instance))

	if s.live.Terminating {
		err = r.finalize(ctx, s)
	} else {
		err = r.syncInstance(ctx, s)
	}
	failed, ok := errors.AsType[*failure](err)
	switch {
	case ok:
		if statusErr := s.showFailure(ctx, failed); statusErr != nil || failed.reason != v2alpha1.ReasonInstanceWriteFailed {
			return statusErr
		}
		return err
	case err != nil || s.live.Terminating:
		return err
	}
	return s.showInstance(ctx, s.instance != nil && typedkind.IsUpToDate(s.instance, s.live, r.Key))
}

func (s *scope) findInstance(ctx context.Context, reader client.Reader) (*v2alpha1.TemplateInstance, error) {
	return v2spec.InstancesIn(ctx, reader, s.live.ID.Namespace)(typedkind.InstanceName(s.kind.GVK.Kind, s.live.ID.Name))
}

// syncInstance makes or repairs the object's instance, unless that is up to date.
func (r *Reconciler) syncInstance(ctx context.Context, s *scope) error {
	if s.instance != nil {
		if err := r.checkOwner(s); err != nil {
			// The event of an instance whose name was cut does not lead back to this object.
			s.recheckAfter = await.LastRetry
			return &failure{v2alpha1.ReasonInstanceConflict, err}
		}
		if s.instance.DeletionTimestamp != nil {
			return s.awaitTeardown("; it is made again once it is gone")
		}
		if s.hasFinalizer() && typedkind.IsUpToDate(s.instance, s.live, r.Key) {
			return nil
		}
	}
	if err := r.checkTemplate(ctx, s.kind.Kind); err != nil {
		return err
	}
	if s.recheckAfter = s.lastWrite.Delay(); s.recheckAfter > 0 {
		return nil
	}
	err := r.writeInstance(ctx, s)
	if err != nil && !await.IsOutdated(err) {
		return &failure{v2alpha1.ReasonInstanceWriteFailed, err}
	}
	return err
}

// checkOwner returns an error unless the instance is the object's. The finalizer shows that the object has had an instance, and only
// then does one count that has the label and no mark, as after an edit that got past the guard.
func (r *Reconciler) checkOwner(s *scope) error {
	if s.hasFinalizer() && typedkind.MarkOf(s.instance) == nil &&
		s.instance.Labels[typedkind.LabelKind] == s.kind.GVK.Kind && s.instance.TemplateKey() == s.kind.Template {
		return nil
	}
	return s.kind.CheckOwner(s.instance, r.Key)
}

// checkTemplate makes sure that it is the Template which asks for the kind, and not only the CRD's marks.
func (r *Reconciler) checkTemplate(ctx context.Context, kind typedkind.Kind) error {
	template := &v2alpha1.Template{}
	if err := r.Client.Get(ctx, kind.Template, template, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return err
	}
	if published, _ := typedkind.Of(template); published != kind {
		return &failure{v2alpha1.ReasonTemplateNotFound, fmt.Errorf("the kind %s belongs to Template %s, which does not exist or no longer "+
			"publishes it; ask its publisher to bring it back", kind.GVK.Kind, kind.Template)}
	}
	return nil
}

// writeInstance takes the object's spec from the server, and not from the watch, which may have pruned a new field.
func (r *Reconciler) writeInstance(ctx context.Context, s *scope) error {
	var typed *unstructured.Unstructured
	var err error
	if s.hasFinalizer() {
		typed, err = s.server.Get(ctx, s.live.ID.Name, metav1.GetOptions{})
		err = s.received(typed, err, "get", "")
	} else {
		typed, err = s.setFinalizers(ctx, append(slices.Clone(s.live.Finalizers), typedkind.Finalizer))
	}
	if err != nil {
		return err
	}
	// Either this has been deleted meanwhile, or it is another object of the same name.
	if s.live.Terminating || !s.hasFinalizer() {
		s.recheckAfter = await.FirstRetry
		return nil
	}
	next, err := s.kind.Instance(typed, s.instance, r.Key)
	if err != nil {
		return err
	}
	if err := v2spec.WriteInstance(ctx, r.Client, next); err != nil {
		return fmt.Errorf("writing TemplateInstance %s: %w", client.ObjectKeyFromObject(next), err)
	}
	log.FromContext(ctx).V(1).Info("Wrote the object's instance", "instance", next.Name)
	s.lastWrite.Sent(v2spec.VersionOf(s.instance))
	s.recheckAfter = await.CacheDelay
	return nil
}

func (s *scope) hasFinalizer() bool { return slices.Contains(s.live.Finalizers, typedkind.Finalizer) }

func (s *scope) setFinalizers(ctx context.Context, finalizers []string) (*unstructured.Unstructured, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"finalizers":%s}}`, s.live.ResourceVersion, object.Encode(finalizers))
	typed, err := s.server.Patch(ctx, s.live.ID.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: object.FieldManager})
	return typed, s.received(typed, err, "patch", "")
}

// received takes in the server's answer to a request for the object.
func (s *scope) received(typed *unstructured.Unstructured, err error, verb, subresource string) error {
	resource := s.kind.Resource().GroupResource()
	resource.Resource += subresource
	switch {
	case err == nil:
		s.live = object.Snapshot(typed)
		s.kind.objects.Put(s.live)
	case apierrors.IsForbidden(err) && errors.As(rbac.Explain(err, resource), new(*rbac.DeniedError)):
		s.denied = verb + " " + resource.String()
		return rbac.AdviseRule(err, resource, verb)
	}
	return err
}
