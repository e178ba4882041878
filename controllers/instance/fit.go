package instance

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status"
)

// fitStatus returns a copy of next that can be stored in the instance. It gives up first what only informs, and
// last what other instances and the next reconcile read.
func fitStatus(instance *v2alpha1.TemplateInstance, next *v2alpha1.TemplateInstanceStatus) *v2alpha1.TemplateInstanceStatus {
	fitted := next.DeepCopy()
	conditions := status.Conditions{List: &fitted.Conditions, Generation: instance.Generation}
	leftOut := func(condition, reason, field string) {
		conditions.Set(condition, metav1.ConditionFalse, reason,
			field+" is left out, since the instance would be too large to store; publish less, or move large parameters to a ConfigMap")
	}
	status.Fit(fitted, min(status.Room(&instance.ObjectMeta, &instance.Spec), status.MaxStatus),
		func(excess int) { dropValues(fitted.ResolvedParameters, excess) },
		status.CutMessages(&fitted.Conditions, status.ShortMessage),
		func(int) {
			fitted.MatchedNamespaces, fitted.ResolvedParameters = nil, firstSecret(fitted.ResolvedParameters)
		},
		func(int) {
			if fitted.Fields != nil {
				fitted.Fields = nil
				leftOut(v2alpha1.ConditionStatusFieldsResolved, v2alpha1.ReasonFieldEvaluationFailed, "status.fields")
			}
		},
		func(int) {
			if len(fitted.Outputs) > 0 {
				fitted.Outputs = nil
				leftOut(v2alpha1.ConditionOutputsResolved, v2alpha1.ReasonOutputResolutionFailed, "status.outputs")
			}
		},
		func(excess int) { fitted.RenderedResources = status.DropLast(fitted.RenderedResources, excess) },
		status.CutMessages(&fitted.Conditions, status.ShortestMessage),
	)
	// What is cut from every status alike must not look like a change.
	conditions.KeepUnchanged(instance.Status.Conditions)
	if equality.Semantic.DeepEqual(fitted.Outputs, instance.Status.Outputs) {
		fitted.OutputsObservedAt = instance.Status.OutputsObservedAt
	}
	return fitted
}

// dropValues removes exposed values, the longest first, until that has saved excess bytes.
func dropValues(entries []v2alpha1.ResolvedParameter, excess int) {
	longestFirst := make([]*v2alpha1.ResolvedParameter, len(entries))
	for i := range entries {
		longestFirst[i] = &entries[i]
	}
	slices.SortStableFunc(longestFirst, func(a, b *v2alpha1.ResolvedParameter) int { return cmp.Compare(len(b.Value), len(a.Value)) })
	for _, entry := range longestFirst {
		const mark = len(`"truncated":true`)
		if excess <= 0 || len(entry.Value) <= mark {
			return
		}
		excess -= len(object.Encode(entry.Value)) - mark
		entry.Value, entry.Truncated = "", true
	}
}

// firstSecret keeps the one entry by which an instance that resolves nothing knows not to quote its objects.
func firstSecret(entries []v2alpha1.ResolvedParameter) []v2alpha1.ResolvedParameter {
	i := slices.IndexFunc(entries, func(entry v2alpha1.ResolvedParameter) bool { return parameters.FromSecret(entry.ValueFrom) })
	if i < 0 {
		return nil
	}
	return entries[i : i+1]
}
