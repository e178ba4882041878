// Package webhook maintains two webhook configurations: the authors configuration, which covers our own kinds, and
// the strict configuration, whose rules follow what strict instances render.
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// The paths at which the manager serves its webhooks.
const (
	AuthorsPath = "/validate-authors"
	StrictPath  = "/validate-strict"
	ScalePath   = "/validate-scale"
	SetsPath    = "/validate-sets"
	KindsPath   = "/validate-kinds"
)

const (
	authorsConfiguration = "template-operator"
	strictConfiguration  = "template-operator-strict"
	// authorsWebhook identifies the authors configuration, whatever its installer has called that.
	authorsWebhook = "authors.templates.v2.stakater.com"
	strictWebhook  = "strict.templates.v2.stakater.com"
	scaleWebhook   = "scale.templates.v2.stakater.com"
	setsWebhook    = "sets.templates.v2.stakater.com"
	kindsWebhook   = "kinds.templates.v2.stakater.com"

	authorsTimeout = 10
	strictTimeout  = 3
)

type resources map[schema.GroupResource]discovery.Kind

func webhook(name string, policy admissionv1.FailurePolicyType, timeout int32) *apply.ValidatingWebhookApplyConfiguration {
	return apply.ValidatingWebhook().WithName(name).WithFailurePolicy(policy).WithTimeoutSeconds(timeout).
		WithSideEffects(admissionv1.SideEffectClassNone).WithAdmissionReviewVersions("v1")
}

// authors returns the authors configuration, for a manager that is reached at a URL. config/webhook holds the
// same for a manager behind a Service.
func authors(url string, caBundle []byte) *apply.ValidatingWebhookConfigurationApplyConfiguration {
	return apply.ValidatingWebhookConfiguration(authorsConfiguration).WithWebhooks(
		webhook(authorsWebhook, admissionv1.Fail, authorsTimeout).
			WithClientConfig(apply.WebhookClientConfig().WithURL(url + AuthorsPath).WithCABundle(caBundle...)).
			WithRules(apply.RuleWithOperations().WithOperations(admissionv1.Create, admissionv1.Update).
				WithAPIGroups(v2alpha1.GroupVersion.Group).WithAPIVersions(v2alpha1.GroupVersion.Version).
				WithResources("templates", "templateinstances", v2alpha1.ResourceSets)).
			WithMatchConditions(apply.MatchCondition().WithName("spec-changes").
				WithExpression("oldObject == null || object.spec != oldObject.spec")))
}

// strict returns the strict configuration. It reaches the manager as the authors configurations do, and is
// garbage-collected with the last of them.
func (c *Configurations) strict(authorsConfigs []admissionv1.ValidatingWebhookConfiguration, protected resources) *apply.ValidatingWebhookConfigurationApplyConfiguration {
	policy := admissionv1.Fail
	if c.FailOpen {
		policy = admissionv1.Ignore
	}
	target := mergedClientConfig(authorsConfigs)
	exempt := apply.MatchCondition().WithName("not-exempt").WithExpression(c.notExempt())
	objects := webhook(strictWebhook, policy, strictTimeout).WithClientConfig(withPath(target, StrictPath)).WithMatchConditions(exempt).
		WithObjectSelector(metaapply.LabelSelector().WithMatchLabels(map[string]string{inventory.LabelStrict: "true"}))
	// A Scale has no labels to select by, so this sees every scaling of these kinds and must fail open.
	scales := webhook(scaleWebhook, admissionv1.Ignore, strictTimeout).WithClientConfig(withPath(target, ScalePath)).WithMatchConditions(exempt)
	// A guard's rule is fixed, so the first instance of a set or a kind has no configuration to wait for.
	guard := func(name, path, label string) *apply.ValidatingWebhookApplyConfiguration {
		return webhook(name, policy, strictTimeout).WithClientConfig(withPath(target, path)).WithMatchConditions(exempt).
			WithObjectSelector(metaapply.LabelSelector().WithMatchExpressions(
				metaapply.LabelSelectorRequirement().WithKey(label).WithOperator(metav1.LabelSelectorOpExists))).
			WithRules(apply.RuleWithOperations().WithOperations(admissionv1.Update, admissionv1.Delete).
				WithAPIGroups(v2alpha1.GroupVersion.Group).WithAPIVersions(v2alpha1.GroupVersion.Version).WithResources("templateinstances"))
	}
	sets, kinds := guard(setsWebhook, SetsPath, inventory.LabelSetName), guard(kindsWebhook, KindsPath, typedkind.LabelKind)

	for _, resource := range slices.SortedFunc(maps.Keys(protected), func(a, b schema.GroupResource) int { return cmp.Compare(a.String(), b.String()) }) {
		rule := func(name string, operations ...admissionv1.OperationType) *apply.RuleWithOperationsApplyConfiguration {
			return apply.RuleWithOperations().WithOperations(operations...).WithAPIGroups(resource.Group).WithResources(name)
		}
		// With one version named, the server converts to it, and ignoreFields means what the Template meant.
		objects.WithRules(rule(resource.Resource, admissionv1.Update, admissionv1.Delete).WithAPIVersions(protected[resource].GVK.Version))
		if protected[resource].Scalable {
			scales.WithRules(rule(resource.Resource+"/scale", admissionv1.Update).WithAPIVersions("*"))
		}
	}
	configuration := apply.ValidatingWebhookConfiguration(strictConfiguration).WithWebhooks(objects, scales, sets, kinds).
		WithAnnotations(map[string]string{operatorAnnotation: c.Operator})
	for _, path := range slices.Sorted(maps.Keys(c.Additional)) {
		configuration.WithWebhooks(c.Additional[path].WithClientConfig(withPath(target, path)))
	}
	for i := range authorsConfigs {
		configuration.WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion(admissionv1.SchemeGroupVersion.String()).
			WithKind("ValidatingWebhookConfiguration").WithName(authorsConfigs[i].Name).WithUID(authorsConfigs[i].UID))
	}
	return configuration
}

// clientConfigOf returns how an authors configuration reaches the manager, or nil for any other configuration.
func clientConfigOf(configuration *admissionv1.ValidatingWebhookConfiguration) *admissionv1.WebhookClientConfig {
	for i := range configuration.Webhooks {
		if configuration.Webhooks[i].Name == authorsWebhook {
			return &configuration.Webhooks[i].ClientConfig
		}
	}
	return nil
}

// mergedClientConfig takes the address from the newest configuration and the roots from all of them, since
// during an upgrade the replicas of both versions answer there.
func mergedClientConfig(authorsConfigs []admissionv1.ValidatingWebhookConfiguration) admissionv1.WebhookClientConfig {
	target := *clientConfigOf(&authorsConfigs[0])
	for i := range authorsConfigs {
		if roots := clientConfigOf(&authorsConfigs[i]).CABundle; !bytes.Contains(target.CABundle, roots) {
			target.CABundle = slices.Concat(target.CABundle, []byte("\n"), roots)
		}
	}
	return target
}

// withPath returns a client config with another path.
func withPath(target admissionv1.WebhookClientConfig, path string) *apply.WebhookClientConfigApplyConfiguration {
	config := apply.WebhookClientConfig().WithCABundle(target.CABundle...)
	if service := target.Service; service != nil {
		reference := apply.ServiceReference().WithNamespace(service.Namespace).WithName(service.Name).WithPath(path)
		reference.Port = service.Port
		return config.WithService(reference)
	}
	return config.WithURL(strings.TrimSuffix(*target.URL, AuthorsPath) + path)
}

// notExempt is evaluated by the API server, so the exempt get through even while the operator is down.
func (c *Configurations) notExempt() string {
	list := func(names ...string) string {
		quoted := make([]string, len(names))
		for i, name := range names {
			quoted[i] = strconv.Quote(name)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	users := append([]string{c.Operator, "system:kube-controller-manager", "system:kube-scheduler"}, c.Exempt...)
	exempt := fmt.Sprintf("request.userInfo.username in %s || %s.exists(prefix, request.userInfo.username.startsWith(prefix))",
		list(users...), list("system:serviceaccount:kube-system:", "system:serviceaccount:openshift-"))
	if len(c.Exempt) > 0 {
		exempt += fmt.Sprintf(" || (has(request.userInfo.groups) && request.userInfo.groups.exists(group, group in %s))", list(c.Exempt...))
	}
	return "!(" + exempt + ")"
}
