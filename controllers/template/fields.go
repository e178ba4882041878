package template

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

func includerKey(template types.NamespacedName) string { return "template-fields/" + template.String() }

// validateFields reports whether the declared status, with what it includes, is known to be sound. If it
// is not, the Template's status says why, or the Template comes back when the verdict is in.
func (r *Reconciler) validateFields(ctx context.Context, template *v2alpha1.Template) (bool, error) {
	key := client.ObjectKeyFromObject(template)
	wake := r.waker(key)
	plan, err := r.Plans.For(template, watch.Subscriber{Key: includerKey(key), Enqueue: wake})
	if plan != nil {
		job := r.Renderers.Start(template.Namespace, render.Request{Fields: plan.SyntaxCheck(), Requester: includerKey(key)})
		if !await.Briefly(ctx, job.Done(), wake) {
			return false, nil
		}
		var result *render.Result
		if result, err = job.Result(); err == nil && len(result.Fields.Problems) > 0 {
			err = errors.New("spec.status: " + messages.List(result.Fields.Problems, "; "))
		}
	}
	switch {
	case err == nil:
		return true, nil
	case await.Pending(err):
		return false, nil
	case render.IsTransient(err):
		return false, err
	}
	conditionsOf(template).Remove(v2alpha1.ConditionDryRunRendered)
	conclude(template, v2alpha1.TemplatePhaseInvalid, v2alpha1.ReasonSpecInvalid, err.Error())
	return false, nil
}
