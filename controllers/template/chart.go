package template

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// pullChart gets a Template's chart, puts it in status.chart, and so decides which revision is current. It is apart
// from validation, since instances render in spite of some faults that end a validation before it gets to the chart.
//
// While a refresh is under way or failing, that is the error, and the status goes by the cached chart.
func (r *Reconciler) pullChart(template *v2alpha1.Template, pulls *chartPulls) (*charts.Chart, error) {
	if template.Spec.Helm == nil {
		template.Status.Chart = nil
		return nil, nil
	}
	current := r.Revisions.Current(template)
	seen, last := current.Overlay(template), ptr.Deref(template.Status.Chart, v2alpha1.ChartStatus{})
	if _, err := spec.CheckRender(seen, r.Trust); err != nil {
		return nil, err
	}
	refresh := template.Annotations[v2alpha1.RefreshAnnotation]
	refreshErr := pulls.refresh(seen, refresh, last.Refresh)
	if refreshErr != nil {
		refresh = last.Refresh
	}
	source := spec.ChartSource(template)
	chart, err := pulls.chart(seen)
	if err == nil {
		template.Status.Chart = &v2alpha1.ChartStatus{
			Version: chart.Version, Digest: chart.Digest, Source: source.Address(), Refresh: refresh,
			Revision: r.Revisions.NameFor(template, chart.Digest),
		}
		return chart, refreshErr
	}
	// The digest outlasts an outage, so that other bytes are still known to be other.
	sameSource := last.Source == source.Address() && strings.TrimPrefix(last.Version, "v") == strings.TrimPrefix(source.Version, "v")
	if !await.Pending(err) && !sameSource && last.Digest != current.ChartDigest {
		template.Status.Chart = nil
	}
	return nil, err
}

// fixHeldCharts gives today's digest to the earlier revisions that have none: those that an earlier release stored,
// and those whose chart could not be had in their time. It returns when to try again, or 0.
func (r *Reconciler) fixHeldCharts(template *v2alpha1.Template, names sets.Set[string], pulls *chartPulls) (retryAfter time.Duration) {
	current := r.Revisions.Current(template)
	for name := range names {
		revision := r.Revisions.Get(template, name)
		if name == current.Name || revision == nil || revision.Spec.Helm == nil || revision.ChartDigest != "" {
			continue
		}
		seen := revision.Overlay(template)
		if _, err := spec.CheckRender(seen, r.Trust); err != nil {
			continue
		}
		if chart, err := pulls.chart(seen); err == nil {
			r.Revisions.FixChart(template, name, chart.Digest)
		} else if !await.Pending(err) {
			retryAfter = await.Sooner(retryAfter, cmp.Or(charts.RetryAfter(err), await.LastRetry))
		}
	}
	return retryAfter
}

// setSourceCondition sets SourceAccessible, as far as a validation has got.
func setSourceCondition(template *v2alpha1.Template, validation spec.Validation) {
	conditions := conditionsOf(template)
	switch chart := validation.Chart; {
	case validation.Step == spec.StepSpec:
		conditions.Remove(v2alpha1.ConditionSourceAccessible)
	case validation.Step < spec.StepChart:
		// Nothing new is known about the chart.
	case template.Spec.Helm == nil:
		conditions.Remove(v2alpha1.ConditionSourceAccessible)
	case chart != nil:
		conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionTrue, v2alpha1.ReasonRepositoryReachable,
			fmt.Sprintf("chart %s %s was pulled", template.Spec.Helm.Chart.Repository.Name, chart.Version))
	case await.CauseOf(validation.Err) == await.Chart:
		// A download after a restart, or a retry, leaves the condition as it is.
		if last := conditions.Get(v2alpha1.ConditionSourceAccessible); last == nil || last.ObservedGeneration != template.Generation {
			conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionUnknown, v2alpha1.ReasonWaiting, spec.DownloadingMessage)
		}
	case validation.Finished():
		conditions.Set(v2alpha1.ConditionSourceAccessible, metav1.ConditionFalse, spec.ChartReason(validation.Err), validation.Err.Error())
	}
}
