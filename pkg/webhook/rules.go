// Package webhook keeps the webhook configurations: the one on our own kinds, and the strict guard, whose
// rules follow what strict instances render.
package webhook

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
)

// The paths at which the manager serves its webhooks.
const (
	AuthorsPath = "/validate-authors"
	StrictPath  = "/validate-strict"
	ScalePath   = "/validate-scale"
)

const (
	authorsConfiguration = "template-operator"
	strictConfiguration  = "template-operator-strict"
	// authorsWebhook identifies the first configuration, whatever its installer has called that.
	authorsWebhook = "authors.templates.v2.stakater.com"
	strictWebhook  = "strict.templates.v2.stakater.com"
	scaleWebhook   = "scale.templates.v2.stakater.com"

	authorsTimeout = 10
	strictTimeout  = 3
)

type resources map[schema.GroupResource]discovery.Kind

func webhook(name string, policy admissionv1.FailurePolicyType, timeout int32) *apply.ValidatingWebhookApplyConfiguration {
	return apply.ValidatingWebhook().WithName(name).WithFailurePolicy(policy).WithTimeoutSeconds(timeout).
		WithSideEffects(admissionv1.SideEffectClassNone).WithAdmissionReviewVersions("v1")
}

// authors is the first configuration, for a manager that is reached at a URL. config/webhook holds its
// twin for one behind a Service.
func authors(url string, caBundle []byte) *apply.ValidatingWebhookConfigurationApplyConfiguration {
	return apply.ValidatingWebhookConfiguration(authorsConfiguration).WithWebhooks(
		webhook(authorsWebhook, admissionv1.Fail, authorsTimeout).
			WithClientConfig(apply.WebhookClientConfig().WithURL(url + AuthorsPath).WithCABundle(caBundle...)).
			WithRules(apply.RuleWithOperations().WithOperations(admissionv1.Create, admissionv1.Update).
				WithAPIGroups(v2alpha1.GroupVersion.Group).WithAPIVersions(v2alpha1.GroupVersion.Version).
				WithResources("templates", "templateinstances")).
			WithMatchConditions(apply.MatchCondition().WithName("spec-changes").
				WithExpression("oldObject == null || object.spec != oldObject.spec")))
}

// strict is the second configuration. It reaches the manager as the first does, and goes when the last
// of the first ones goes.
func (k *Configurations) strict(firsts []admissionv1.ValidatingWebhookConfiguration, guarded resources) *apply.ValidatingWebhookConfigurationApplyConfiguration {
	policy := admissionv1.Fail
	if k.FailOpen {
		policy = admissionv1.Ignore
	}
	reach := commonReach(firsts)
	exempt := apply.MatchCondition().WithName("not-exempt").WithExpression(k.notExempt())
	objects := webhook(strictWebhook, policy, strictTimeout).WithClientConfig(at(reach, StrictPath)).WithMatchConditions(exempt).
		WithObjectSelector(metaapply.LabelSelector().WithMatchLabels(map[string]string{inventory.LabelStrict: "true"}))
	// A Scale has no labels to select by, so this sees every scaling of these kinds and must fail open.
	scales := webhook(scaleWebhook, admissionv1.Ignore, strictTimeout).WithClientConfig(at(reach, ScalePath)).WithMatchConditions(exempt)

	for _, resource := range slices.SortedFunc(maps.Keys(guarded), func(a, b schema.GroupResource) int { return cmp.Compare(a.String(), b.String()) }) {
		rule := func(name string, operations ...admissionv1.OperationType) *apply.RuleWithOperationsApplyConfiguration {
			return apply.RuleWithOperations().WithOperations(operations...).WithAPIGroups(resource.Group).WithResources(name)
		}
		// With one version named, the server converts to it, and ignoreFields means what the Template meant.
		objects.WithRules(rule(resource.Resource, admissionv1.Update, admissionv1.Delete).WithAPIVersions(guarded[resource].GVK.Version))
		if guarded[resource].Scalable {
			scales.WithRules(rule(resource.Resource+"/scale", admissionv1.Update).WithAPIVersions("*"))
		}
	}
	configuration := apply.ValidatingWebhookConfiguration(strictConfiguration).WithWebhooks(objects, scales).
		WithAnnotations(map[string]string{operatorAnnotation: k.Operator})
	for _, path := range slices.Sorted(maps.Keys(k.Further)) {
		configuration.WithWebhooks(k.Further[path].WithClientConfig(at(reach, path)))
	}
	for i := range firsts {
		configuration.WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion(admissionv1.SchemeGroupVersion.String()).
			WithKind("ValidatingWebhookConfiguration").WithName(firsts[i].Name).WithUID(firsts[i].UID))
	}
	return configuration
}

// reachOf returns how a first configuration reaches the manager, or nil for any other configuration.
func reachOf(configuration *admissionv1.ValidatingWebhookConfiguration) *admissionv1.WebhookClientConfig {
	for i := range configuration.Webhooks {
		if configuration.Webhooks[i].Name == authorsWebhook {
			return &configuration.Webhooks[i].ClientConfig
		}
	}
	return nil
}

// commonReach takes the address from the newest configuration and the roots from all of them, since
// during an upgrade the replicas of both versions answer there.
func commonReach(firsts []admissionv1.ValidatingWebhookConfiguration) admissionv1.WebhookClientConfig {
	reach := *reachOf(&firsts[0])
	for i := range firsts {
		if roots := reachOf(&firsts[i]).CABundle; !bytes.Contains(reach.CABundle, roots) {
			reach.CABundle = slices.Concat(reach.CABundle, []byte("\n"), roots)
		}
	}
	return reach
}

// at returns reach with another path.
func at(reach admissionv1.WebhookClientConfig, path string) *apply.WebhookClientConfigApplyConfiguration {
	config := apply.WebhookClientConfig().WithCABundle(reach.CABundle...)
	if service := reach.Service; service != nil {
		reference := apply.ServiceReference().WithNamespace(service.Namespace).WithName(service.Name).WithPath(path)
		reference.Port = service.Port
		return config.WithService(reference)
	}
	return config.WithURL(strings.TrimSuffix(*reach.URL, AuthorsPath) + path)
}

// notExempt is evaluated by the API server, so the exempt get through even while the operator is down.
func (k *Configurations) notExempt() string {
	list := func(names ...string) string {
		quoted := make([]string, len(names))
		for i, name := range names {
			quoted[i] = strconv.Quote(name)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	users := append([]string{k.Operator, "system:kube-controller-manager", "system:kube-scheduler"}, k.Exempt...)
	exempt := fmt.Sprintf("request.userInfo.username in %s || %s.exists(prefix, request.userInfo.username.startsWith(prefix))",
		list(users...), list("system:serviceaccount:kube-system:", "system:serviceaccount:openshift-"))
	if len(k.Exempt) > 0 {
		exempt += fmt.Sprintf(" || (has(request.userInfo.groups) && request.userInfo.groups.exists(group, group in %s))", list(k.Exempt...))
	}
	return "!(" + exempt + ")"
}
