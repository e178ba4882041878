package template

import (
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// setChartStatus sets status.chart and the SourceAccessible condition, as far as a validation has got.
func setChartStatus(template *v2alpha1.Template, validation spec.Validation) {
	conditions := conditionsOf(template)
	switch chart := validation.Chart; {
	case validation.Step == spec.StepSpec:
		conditions.Remove(v2alpha1.ConditionSourceAccessible)
	case validation.Step < spec.StepChart:
		// Nothing new is known about the chart.
	case template.Spec.Helm == nil:
		template.Status.Chart = nil
		conditions.Remove(v2alpha1.ConditionSourceAccessible)
	case chart != nil:
		template.Status.Chart = &v2alpha1.ChartStatus{Version: chart.Version, Digest: chart.Digest}
		conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionTrue, v2alpha1.ReasonRepositoryReachable,
			fmt.Sprintf("chart %s %s was pulled", template.Spec.Helm.Chart.Repository.Name, chart.Version))
	case await.CauseOf(validation.Err) == await.Chart:
		// A download after a restart, or a retry, leaves the condition as it is.
		if last := conditions.Get(v2alpha1.ConditionSourceAccessible); last == nil || last.ObservedGeneration != template.Generation {
			conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionUnknown, v2alpha1.ReasonWaiting, spec.DownloadingMessage)
		}
	case validation.Finished():
		template.Status.Chart = nil
		conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionFalse, v2alpha1.ReasonRepositoryUnreachable, validation.Err.Error())
	}
}

// chartSecrets watches the Secret of each Template that has a private chart.
type chartSecrets struct {
	hub *watch.Hub

	mu      sync.Mutex
	watches map[types.NamespacedName]*watch.Set
}

// reader returns the function that reads a Template's Secret. Each later change of the Secret calls enqueue.
func (s *chartSecrets) reader(template types.NamespacedName, enqueue func()) spec.ReadFunc {
	return func(target watch.Target) (*object.Live, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		watches := s.watches[template]
		if watches == nil {
			watches = s.hub.NewSet(watch.Subscriber{Key: "chart/" + template.String(), Enqueue: enqueue})
			s.watches[template] = watches
		}
		watches.Retain(func(open watch.Target) bool { return open == target })
		informer, err := watches.Open(target)
		return informer.Get(target.Namespace, target.Name), err
	}
}

// forget ends a Template's watch, if it has one.
func (s *chartSecrets) forget(template types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if watches := s.watches[template]; watches != nil {
		watches.Close()
		delete(s.watches, template)
	}
}
