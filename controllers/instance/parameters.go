package instance

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxMatched is the CRD's limit on matchedNamespaces.
const maxMatched = 100

// identify settles as whom the instance reads and, if its Template says so, applies.
func (r *Reconciler) identify(ctx context.Context, p *pass) error {
	fail := func(reason string, retry bool, format string, args ...any) error {
		return &failure{condition: v2alpha1.ConditionParametersValid, reason: reason, retry: retry, message: fmt.Sprintf(format, args...)}
	}
	ref, namespace := p.instance.Spec.ServiceAccountRef, p.instance.Namespace
	if ref == nil {
		if p.template.Spec.AppliesAsAccount() {
			return fail(v2alpha1.ReasonServiceAccountRequired, false,
				"Template %s applies its objects as the instance's ServiceAccount; name one in spec.serviceAccountRef", p.instance.TemplateKey())
		}
		return nil
	}
	account, err := p.need(watch.Target{Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts"), Namespace: namespace, Name: ref.Name})
	switch {
	case await.Pending(err):
		return err
	case err != nil:
		return fail(v2alpha1.ReasonParameterResolutionFailed, true, "reading ServiceAccount %s/%s: %v", namespace, ref.Name, err)
	case account == nil:
		return fail(v2alpha1.ReasonServiceAccountNotFound, false,
			"ServiceAccount %s/%s does not exist; create it, or correct spec.serviceAccountRef", namespace, ref.Name)
	}
	allowed, err := r.Rights.CanImpersonate(ctx, namespace, ref.Name)
	if err == nil && !allowed {
		return fail(v2alpha1.ReasonImpersonationNotPermitted, true,
			"the operator may not impersonate ServiceAccount %s/%s; in namespace %[1]s, grant its account the rule %[3]s",
			namespace, ref.Name, rbac.ImpersonationRule(ref.Name))
	}
	p.user = rbac.AccountUser(namespace, ref.Name)
	return err
}

func (r *Reconciler) resolve(ctx context.Context, p *pass) error {
	p.sources.Begin(sources.Scope{
		Namespace: p.instance.Namespace, Generation: p.instance.Generation,
		User: p.user, Confined: p.user == "" && r.Trust.Confines(p.instance.Namespace),
	})
	var err error
	p.resolved, err = p.checked.Parameters.Resolve(p.instance.Spec.Parameters, func(from *v2alpha1.ValueFrom, asList bool) (any, error) {
		p.sourced = true
		return p.sources.Read(ctx, from, asList)
	})
	invalid := (*parameters.Error)(nil)
	if err != nil && !errors.As(err, &invalid) {
		return err
	}
	r.describeSources(ctx, p)
	if invalid != nil {
		return &failure{condition: v2alpha1.ConditionParametersValid, reason: invalid.Reason, message: invalid.Error(), retry: invalid.Transient}
	}
	p.secrets = append(p.secrets, p.resolved.Secrets...)
	p.status.ResolvedParameters = p.resolved.Status
	message := "every parameter has a valid value"
	if len(p.resolved.Fallbacks) > 0 {
		message += "; defaultValue stands in for " + messages.List(p.resolved.Fallbacks, ", ")
	}
	p.succeed(v2alpha1.ConditionParametersValid, v2alpha1.ReasonAllParametersResolved, message)
	return nil
}

func (r *Reconciler) describeSources(ctx context.Context, p *pass) {
	matched := p.sources.Matched()
	p.status.MatchedNamespaces = matched[:min(len(matched), maxMatched)]
	if len(matched) > maxMatched {
		log.FromContext(ctx).Info("status.matchedNamespaces is cut short", "omitted", matched[maxMatched:])
	}
	if polled := p.sources.Polled(); len(polled) > 0 {
		p.conditions.Set(v2alpha1.ConditionParameterWatchesActive, metav1.ConditionFalse, v2alpha1.ReasonPolling,
			fmt.Sprintf("changes may take %s to be seen: %s", r.PollInterval, messages.List(polled, "; ")))
		p.comeBackIn(r.PollInterval)
		p.awaitsKinds = true
	} else {
		p.succeed(v2alpha1.ConditionParameterWatchesActive, v2alpha1.ReasonWatchesActive, "every source is watched")
	}
}

// releaseInputs stops watching whatever this pass did not depend on. A frozen instance depends on nothing.
func (p *pass) releaseInputs() {
	frozen := p.isFrozen()
	p.inputs.Retain(func(target watch.Target) bool { return !frozen && p.needed.Has(target) })
	if p.sourced && !frozen {
		p.sources.Finish()
		return
	}
	p.sources.Close()
	p.conditions.Remove(v2alpha1.ConditionParameterWatchesActive)
}
