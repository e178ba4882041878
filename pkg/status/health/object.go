package health

import (
	"cmp"
	"slices"
	"time"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxMessage bounds another controller's message, so that ten objects fit one message.
const maxMessage = 300

var (
	instanceKind = schema.GroupKind{Group: v2alpha1.GroupVersion.Group, Kind: "TemplateInstance"}
	setKind      = schema.GroupKind{Group: v2alpha1.GroupVersion.Group, Kind: v2alpha1.KindSet}
	podKind      = schema.GroupKind{Kind: "Pod"}

	// alwaysHealthy lists, by group, the kinds for which kstatus has nothing to read.
	alwaysHealthy = map[string][]string{
		"":                             {"ConfigMap", "Secret", "ServiceAccount", "LimitRange", "ResourceQuota", "Endpoints", "PodTemplate"},
		"rbac.authorization.k8s.io":    {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"},
		"networking.k8s.io":            {"NetworkPolicy", "Ingress", "IngressClass"},
		"batch":                        {"CronJob"},
		"scheduling.k8s.io":            {"PriorityClass"},
		"storage.k8s.io":               {"StorageClass"},
		"admissionregistration.k8s.io": {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"},
	}
)

// objectHealth is one object's health.
type objectHealth struct {
	state   state
	message string
	// until, unless zero, is when the state changes even if the object does not.
	until time.Time
	// cost is what its rule took to evaluate.
	cost uint64
}

func (v objectHealth) expired(now time.Time) bool { return !v.until.IsZero() && !now.Before(v.until) }

func unhealthy(s state, message string) objectHealth {
	return objectHealth{state: s, message: messages.Cut(message, maxMessage)}
}

// assessMetadata returns the health of an object that need not be decoded. spent is what the rules have cost on its
// instance's other objects.
func assessMetadata(live *object.Live, rule *rule, spent uint64) (v objectHealth, decided bool) {
	if live.Terminating {
		return unhealthy(progressing, "is being deleted"), true
	}
	if rule != nil && spent >= maxInstanceCost {
		return unhealthy(progressing, "is not judged, since the health rules have reached their cost limit for one instance; the Template's publisher must simplify them"), true
	}
	return objectHealth{}, rule == nil && slices.Contains(alwaysHealthy[live.ID.Group], live.ID.Kind)
}

// IsPublished reports whether a Template has published a kind, whose objects then have the conditions of an instance.
// It may be nil.
type IsPublished func(schema.GroupKind) bool

// assessBody goes by the object's rule, if it has one.
func assessBody(live *object.Live, rule *rule, isPublished IsPublished) objectHealth {
	switch {
	case rule != nil:
		return rule.assess(live.Decode())
	case isPublished != nil && isPublished(live.ID.GroupKind()):
		return assessInstance(live.Decode())
	}
	return assessObject(live.Decode())
}

func assessObject(u *unstructured.Unstructured) objectHealth {
	kind := u.GroupVersionKind().GroupKind()
	if kind == instanceKind || kind == setKind {
		return assessInstance(u)
	}
	if kind == routeKind {
		if refusal := routeRefusal(u); refusal != "" {
			return unhealthy(degraded, refusal)
		}
	}
	if phase, _, _ := unstructured.NestedString(u.Object, "status", "phase"); kind == podKind && phase == "Failed" {
		// kstatus calls such a Pod current, because nothing more will happen to it.
		return unhealthy(degraded, withCause("has failed", u))
	}
	result, err := kstatus.Compute(u)
	switch {
	case err != nil:
		return unhealthy(progressing, "its status cannot be read: "+err.Error())
	case result.Status == kstatus.FailedStatus:
		return unhealthy(degraded, withCause(cmp.Or(result.Message, "has failed"), u))
	case result.Status != kstatus.CurrentStatus && kind.Group == "apps":
		// kstatus counts replicas, which would cost a status write for each one that comes up.
		return unhealthy(progressing, withCause("its replicas are not all up to date and available yet", u))
	case result.Status != kstatus.CurrentStatus:
		v := unhealthy(progressing, withCause(cmp.Or(result.Message, "is not ready"), u))
		if kind == podKind && len(result.Conditions) > 0 && result.Conditions[0].Reason == "PodNotScheduled" {
			v.until = u.GetCreationTimestamp().Add(kstatus.ScheduleWindow)
		}
		return v
	case kind != podKind && conditionOf(u, v2alpha1.ConditionReady).stale:
		// kstatus reads only the observedGeneration at the top of a status.
		return unhealthy(progressing, "its Ready condition describes an earlier generation")
	}
	return objectHealth{}
}

// assessInstance serves for a set and a typed object too, which have the same conditions.
func assessInstance(u *unstructured.Unstructured) objectHealth {
	observed, _, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration")
	ready, health := conditionOf(u, v2alpha1.ConditionReady), conditionOf(u, v2alpha1.ConditionHealthy)
	switch {
	case observed != u.GetGeneration() || ready.stale || health.stale:
		return unhealthy(progressing, "its latest spec has not been reconciled")
	case ready.status == "False":
		return unhealthy(degraded, cmp.Or(ready.message, "is not ready"))
	case ready.status != "True":
		return unhealthy(progressing, cmp.Or(ready.message, "is not ready"))
	case health.status != "True":
		s := max(state(slices.Index(reasons, health.reason)), progressing)
		return unhealthy(s, cmp.Or(health.message, "its health is not known yet"))
	}
	return objectHealth{}
}

type condition struct {
	name, status, reason, message string
	stale                         bool
}

func conditionOf(u *unstructured.Unstructured, conditionType string) (found condition) {
	for _, c := range conditionsOf(u.Object["status"], u.GetGeneration()) {
		if c.name == conditionType {
			found = c
		}
	}
	return found
}

// conditionsOf reads the conditions in the status of an object of this generation.
func conditionsOf(status any, generation int64) []condition {
	parent, _ := status.(map[string]any)
	list, _ := parent["conditions"].([]any)
	conditions := make([]condition, len(list))
	for i, item := range list {
		fields, _ := item.(map[string]any)
		c := &conditions[i]
		c.name, _ = fields["type"].(string)
		c.status, _ = fields["status"].(string)
		c.reason, _ = fields["reason"].(string)
		c.message, _ = fields["message"].(string)
		observed, _ := fields["observedGeneration"].(int64)
		c.stale = observed > 0 && observed < generation
	}
	return conditions
}
