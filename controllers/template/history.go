package template

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// observe is a predicate that accepts every Template. It remembers each versioned revision for the history, since the
// next edit may come before its reconcile.
func (r *Reconciler) observe(obj client.Object) bool {
	if template, ok := obj.(*v2alpha1.Template); ok && template.Spec.Version != "" {
		r.Revisions.Current(template)
	}
	r.observed.Store(client.ObjectKeyFromObject(obj), obj.GetGeneration())
	return true
}

// isAheadOfEvents reports whether the cache shows an edit that observe has yet to see. There may be another before it,
// which the history would then pass over for good.
func (r *Reconciler) isAheadOfEvents(template *v2alpha1.Template) bool {
	value, _ := r.observed.Load(client.ObjectKeyFromObject(template))
	generation, known := value.(int64)
	return known && generation < template.Generation
}

// recordHistory puts the history and the versions in the Template's status. It returns the revisions that pins lead to.
func (r *Reconciler) recordHistory(ctx context.Context, fleet rollout.Fleet, plans rollout.Plans) (pinned sets.Set[string], err error) {
	template := fleet.Template
	var setPins []string
	if len(fleet.History) > 0 {
		using, err := r.Sets.Using(ctx, template)
		if err != nil {
			return nil, err
		}
		for i := range using {
			setPins = append(setPins, using[i].Spec.TemplateRef.Version)
		}
	}
	record := fleet.Record(plans, setPins)
	template.Status.History, template.Status.Versions = record.History, record.Versions
	return record.Pinned, nil
}

// storeHistory stores the revisions that the Template's status lists. It returns when to try again, or 0.
func (r *Reconciler) storeHistory(ctx context.Context, template *v2alpha1.Template) (time.Duration, error) {
	conditions := conditionsOf(template)
	err := r.Revisions.Keep(ctx, template, rollout.History(template.Status.History).Revisions(), "for the history")
	if errors.As(err, new(*secretstore.QuotaError)) {
		conditions.Set(v2alpha1.ConditionHistoryStored, metav1.ConditionFalse, v2alpha1.ReasonStorageLimitReached, describeStorageLimit(template, err))
		return quotaRetry, nil
	}
	if err == nil {
		conditions.Remove(v2alpha1.ConditionHistoryStored)
	}
	return 0, err
}

func describeStorageLimit(template *v2alpha1.Template, err error) string {
	if len(template.Status.History) > 1 {
		return err.Error() + "; a lower spec.revisionHistoryLimit frees room too"
	}
	return err.Error()
}
