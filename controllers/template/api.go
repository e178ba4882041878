package template

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/controllers/typed"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// publishRetries says, by the reason of a refusal, when to try again if no event would report the end of its cause.
var publishRetries = map[string]time.Duration{v2alpha1.ReasonAccessDenied: 10 * time.Second, v2alpha1.ReasonCRDConflict: await.LastRetry}

// reconcileAPI publishes the Template's kind, and says in APIPublished how that stands. It returns when to try again, or 0.
func (r *Reconciler) reconcileAPI(ctx context.Context, template *v2alpha1.Template, stored *v2alpha1.TemplateStatus) (retryAfter time.Duration, err error) {
	conditions := conditionsOf(template)
	kind, ok := typedkind.Of(template)
	if !ok {
		conditions.Remove(v2alpha1.ConditionAPIPublished)
		return 0, nil
	}
	set := func(state metav1.ConditionStatus, reason, message string) {
		conditions.Set(v2alpha1.ConditionAPIPublished, state, reason, message)
	}
	err = r.publish(ctx, template)
	switch refusal, refused := errors.AsType[*typed.RefusalError](err); {
	case err == nil:
		reason, message := describePublished(kind, typedkind.Failing(template, r.Instances.Of(template)))
		set(metav1.ConditionTrue, reason, message)
	case refused && refusal.Reason == v2alpha1.ReasonWaiting:
		set(metav1.ConditionUnknown, refusal.Reason, refusal.Error())
		err = nil
	case refused:
		set(metav1.ConditionFalse, refusal.Reason, refusal.Error())
		metrics.Failed(controllerName, refusal.Reason)
		retryAfter, err = publishRetries[refusal.Reason], nil
	case await.Pending(err) || apierrors.IsConflict(err):
		// What was said of this generation still holds, as after a restart.
		if status.Condition(stored.Conditions, v2alpha1.ConditionAPIPublished).ObservedGeneration != template.Generation {
			set(metav1.ConditionUnknown, v2alpha1.ReasonWaiting, "the operator is bringing CustomResourceDefinition "+kind.CRDName()+" up to date")
		}
		// Whatever is waited for enqueues the Template, so the timer is only a backstop.
		retryAfter, err = await.CacheDelay, nil
	default:
		set(metav1.ConditionFalse, v2alpha1.ReasonPublishFailed, err.Error())
	}
	// kstatus must not call the Template done while its objects could not be created.
	if published := conditions.Get(v2alpha1.ConditionAPIPublished); published.Status != metav1.ConditionTrue && template.Status.Phase == v2alpha1.TemplatePhaseValid {
		conditions.Set(v2alpha1.ConditionReconciling, metav1.ConditionTrue, published.Reason, published.Message)
	} else if template.Status.Phase == v2alpha1.TemplatePhaseValid {
		conditions.Remove(v2alpha1.ConditionReconciling)
	}
	conditions.KeepUnchanged(stored.Conditions)
	return retryAfter, err
}

// publish needs only those parts of the Template to be valid that the CRD is made of.
func (r *Reconciler) publish(ctx context.Context, template *v2alpha1.Template) error {
	in := definition.Input{Template: template}
	_, err := spec.CheckRender(template, r.Trust)
	if err == nil {
		in.Plan, err = r.validator(ctx, client.ObjectKeyFromObject(template)).StatusFields(template)
	}
	if err == nil {
		err = definition.Check(template, in.Plan)
	}
	if await.Pending(err) {
		return err
	}
	if err != nil {
		return &typed.RefusalError{Reason: spec.Reason(err, v2alpha1.ReasonSpecInvalid), Err: err}
	}
	current := r.Revisions.Current(template)
	for _, revision := range r.Revisions.Kept(template) {
		if revision.Name != current.Name {
			in.Kept = append(in.Kept, &revision.Spec)
		}
	}
	return r.Typed.Publish(ctx, in)
}

func describePublished(kind typedkind.Kind, failing []string) (reason, message string) {
	message = fmt.Sprintf("the cluster serves the kind %s of %s", kind.GVK.Kind, kind.GVK.GroupVersion())
	if len(failing) == 0 {
		return v2alpha1.ReasonPublished, message
	}
	return v2alpha1.ReasonObjectsWouldFail, fmt.Sprintf("%s, but the Template's parameters refuse %s; correct the objects, or loosen the parameters: %s",
		message, messages.Count(len(failing), "object"), messages.List(failing, "; "))
}

// Enqueue has a Template reconciled. With gather, it first waits for more changes of the Template's objects.
func (r *Reconciler) Enqueue(ctx context.Context, key types.NamespacedName, gather bool) {
	var delay time.Duration
	if template := (&v2alpha1.Template{}); gather && r.Client.Get(ctx, key, template, client.UnsafeDisableDeepCopy) == nil {
		delay = progressInterval
		if template.DeletionTimestamp != nil {
			delay = rolloutInterval
		}
		delay = scaledToFleet(delay, &template.Status)
	}
	r.queue.AddAfter(ctrl.Request{NamespacedName: key}, delay)
}

// templatesThatAskFor returns the Templates whose kind would have this CRD, whoever has it now.
func (r *Reconciler) templatesThatAskFor(ctx context.Context, crd client.Object) (requests []ctrl.Request) {
	list := &v2alpha1.TemplateList{}
	if r.Client.List(ctx, list, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	for i := range list.Items {
		if kind, ok := typedkind.Of(&list.Items[i]); ok && kind.CRDName() == crd.GetName() {
			requests = append(requests, ctrl.Request{NamespacedName: kind.Template})
		}
	}
	return requests
}
