package instance

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// followPin returns the revision that the instance's templateRef leads to. If that is of an earlier version, s.template
// becomes it, so that a frozen or suspended instance goes by its own version too.
func (r *Reconciler) followPin(s *scope) (*rollout.Revision, error) {
	latest, ref := s.template, s.instance.Spec.TemplateRef
	target, err := r.Revisions.Target(latest, ref)
	if err != nil {
		// As when the Template is missing, outputs and fields keep their values.
		s.template = nil
		return nil, v2spec.VersionNotFound(err)
	}
	if warning := rollout.CheckRetired(latest, ref); warning != nil {
		s.setTrue(v2alpha1.ConditionTemplateResolved, v2alpha1.ReasonVersionRetired, warning.Error())
	}
	if s.earlierVersion = rollout.EarlierVersion(latest, ref); s.earlierVersion != "" {
		s.useRevision(latest, target)
	}
	return target, nil
}

// waitForVersion turns a fault in the parameters into errIdle, for an instance that a rollout holds on another
// version than the one that it asks for. Its parameters are written for that one.
func (s *scope) waitForVersion(err error) error {
	failure, failed := errors.AsType[*v2spec.Failure](err)
	if !failed || failure.Condition != v2alpha1.ConditionParametersValid || s.awaitedVersion == "" {
		return err
	}
	message := fmt.Sprintf("waiting for its turn to move to version %q; nothing is applied or repaired until then, "+
		"since its parameters do not suit the version that it is on: %v", s.awaitedVersion, failure)
	s.conditions.Set(v2alpha1.ConditionParametersValid, metav1.ConditionUnknown, v2alpha1.ReasonWaiting, message)
	s.setNotSynced(v2alpha1.ReasonRolloutPending, message)
	return errIdle
}
