package apply

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
)

// traits is what the applier must know of a kind, and can learn neither from managedFields nor from a dry run.
type traits struct {
	// podSpec is the path of its pod spec, in which serviceAccountName has a deprecated twin.
	podSpec []string
	// defaultAccount is what admission gives a pod that names none.
	defaultAccount string
	// filled holds rendered fields that the cluster fills in.
	filled []filledField
	// sharesItems says that others add items to its lists as a matter of course. sharedList is one of those that the
	// server replaces as a whole.
	sharesItems bool
	sharedList  string
	// sticky is a field that the server keeps, without complaint, when it leaves the render with that value.
	sticky *stickyField
	// exclusive holds the fields whose values no two objects of the kind can have at once.
	exclusive drift.Ignore
	// scales is set for an autoscaler, to the kind that its spec.scaleTargetRef means unless it names another.
	scales string
	// governs reports whether writing it may end another object's refusal, in its namespace or, if it has none, anywhere.
	governs func(refusal error) bool
}

type filledField struct {
	paths drift.Ignore
	// stays reports whether the live value is to be kept in place of the rendered one.
	stays func(rendered, live any) bool
}

type stickyField struct {
	path  []string
	value string
	// unless is a field of the render, with the value that makes the server drop the sticky one by itself.
	unless      []string
	unlessValue string
}

var (
	podTemplate = traits{podSpec: []string{"spec", "template", "spec"}}
	webhooks    = traits{filled: caBundleAt("webhooks[].clientConfig.caBundle").filled, governs: isDeniedByAdmission}
)

var kinds = map[schema.GroupKind]traits{
	{Kind: "Pod"}:                                          {podSpec: []string{"spec"}, defaultAccount: "default"},
	{Kind: "PodTemplate"}:                                  {podSpec: []string{"template", "spec"}},
	{Kind: "ReplicationController"}:                        podTemplate,
	{Group: "apps", Kind: "Deployment"}:                    podTemplate,
	{Group: "apps", Kind: "ReplicaSet"}:                    podTemplate,
	{Group: "apps", Kind: "StatefulSet"}:                   podTemplate,
	{Group: "apps", Kind: "DaemonSet"}:                     podTemplate,
	{Group: "apps.openshift.io", Kind: "DeploymentConfig"}: podTemplate,
	object.Job:                        podTemplate,
	{Group: "batch", Kind: "CronJob"}: {podSpec: []string{"spec", "jobTemplate", "spec", "template", "spec"}},

	{Group: admissionv1.GroupName, Kind: "MutatingWebhookConfiguration"}:   webhooks,
	{Group: admissionv1.GroupName, Kind: "ValidatingWebhookConfiguration"}: webhooks,
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:                  caBundleAt("spec.caBundle"),
	object.CRD: caBundleAt("spec.conversion.webhook.clientConfig.caBundle"),

	{Kind: "PersistentVolumeClaim"}: {filled: []filledField{
		{drift.MustParse("spec.storageClassName", "spec.volumeName"), func(rendered, live any) bool { return isBlank(rendered) && !isBlank(live) }},
		{drift.MustParse("spec.resources.requests.storage"), hasGrown},
	}},
	{Kind: "ServiceAccount"}: {sharesItems: true, sharedList: "imagePullSecrets"},
	{Kind: "Service"}: {
		sticky:    &stickyField{path: []string{"spec", "clusterIP"}, value: "None", unless: []string{"spec", "type"}, unlessValue: "ExternalName"},
		exclusive: drift.MustParse("spec.ports[].nodePort", "spec.healthCheckNodePort", "spec.clusterIP", "spec.clusterIPs"),
	},

	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: {scales: "Deployment"},
	{Group: "keda.sh", Kind: "ScaledObject"}:                {scales: "Deployment"},

	object.Namespace:        {governs: apierrors.IsForbidden},
	{Kind: "ResourceQuota"}: {governs: apierrors.IsForbidden},
	{Kind: "LimitRange"}:    {governs: apierrors.IsForbidden},

	{Group: rbacv1.GroupName, Kind: "Role"}: {governs: lacksRight},
	object.RoleBinding:                      {governs: lacksRight},
	object.ClusterRole:                      {governs: lacksRight},
	object.ClusterRoleBinding:               {governs: lacksRight},

	{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicy"}:        {governs: isDeniedByAdmission},
	{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"}: {governs: isDeniedByAdmission},
}

func (o *Object) traits() traits { return kinds[o.ID.GroupKind()] }

func caBundleAt(path string) traits {
	return traits{filled: []filledField{{drift.MustParse(path), func(rendered, live any) bool {
		encoded, _ := rendered.(string)
		bundle, _ := base64.StdEncoding.DecodeString(encoded) // A placeholder need not be base64.
		return !isBlank(live) && !bytes.Contains(bundle, []byte("-----BEGIN CERTIFICATE-----"))
	}}}}
}

func isBlank(value any) bool { return value == nil || value == "" }

func hasGrown(rendered, live any) bool {
	order, ok := drift.CompareQuantities(live, rendered)
	return ok && order > 0
}

func lacksRight(refusal error) bool { return errors.As(refusal, new(*rbac.DeniedError)) }

// isDeniedByAdmission goes by the server's wording, since a webhook or a policy may answer with any code.
func isDeniedByAdmission(refusal error) bool {
	return strings.Contains(refusal.Error(), "denied request") || strings.Contains(refusal.Error(), "denied the request")
}
