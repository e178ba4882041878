package template

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// pull returns a Helm Template's chart, or nil for any other Template, and sets SourceAccessible. After
// an error, the status says all that there is to say.
func (r *Reconciler) pull(template *v2alpha1.Template) (*charts.Chart, error) {
	conditions, key := conditionsOf(template), client.ObjectKeyFromObject(template)
	if template.Spec.Helm == nil || template.Spec.Helm.Chart.Repository.Auth == nil {
		r.releaseSecret(key)
	}
	if template.Spec.Helm == nil {
		conditions.Remove(v2alpha1.ConditionSourceAccessible)
		template.Status.Chart = nil
		return nil, nil
	}
	chart, err := spec.Chart(template, r.Charts, r.secretReader(key), r.waker(key))
	switch last := conditions.Get(v2alpha1.ConditionSourceAccessible); {
	case await.Pending(err):
	case errors.Is(err, spec.ErrDownloading):
		// A restart or a retry leaves the last verdict standing.
		if last == nil || last.ObservedGeneration != template.Generation {
			conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionUnknown, v2alpha1.ReasonWaiting, err.Error())
		}
	case err != nil:
		template.Status.Chart = nil
		conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionFalse, v2alpha1.ReasonRepositoryUnreachable, err.Error())
		conditions.Remove(v2alpha1.ConditionDryRunRendered)
		conclude(template, v2alpha1.TemplatePhaseError, v2alpha1.ReasonValidationFailed, err.Error())
	default:
		template.Status.Chart = &v2alpha1.ChartStatus{Version: chart.Version, Digest: chart.Digest}
		conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionTrue, v2alpha1.ReasonRepositoryReachable,
			fmt.Sprintf("chart %s %s was pulled", template.Spec.Helm.Chart.Repository.Name, chart.Version))
		return chart, nil
	}
	return nil, err
}

func (r *Reconciler) waker(key types.NamespacedName) func() {
	return func() { r.queue.Add(ctrl.Request{NamespacedName: key}) }
}

// secretReader reads a Template's chart Secret, and has its changes wake the Template.
func (r *Reconciler) secretReader(key types.NamespacedName) spec.ReadFunc {
	return func(target watch.Target) (*object.Live, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.secrets[key] == nil {
			r.secrets[key] = r.Watches.NewSet(watch.Subscriber{Key: "chart/" + key.String(), Enqueue: r.waker(key)})
		}
		r.secrets[key].Retain(func(held watch.Target) bool { return held == target })
		informer, err := r.secrets[key].Open(target)
		return informer.Get(target.Namespace, target.Name), err
	}
}

func (r *Reconciler) releaseSecret(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if set := r.secrets[key]; set != nil {
		set.Close()
		delete(r.secrets, key)
	}
}
