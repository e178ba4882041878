package apply

import (
	"bytes"
	"encoding/base64"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// traits is what the applier must know of a kind, and can learn neither from managedFields nor from a dry run.
type traits struct {
	// podSpec is the path of its pod spec, in which serviceAccountName has a deprecated twin.
	podSpec []string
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
	// governs says that it decides what else is admitted in its namespace.
	governs bool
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
	webhooks    = caBundleAt("webhooks[].clientConfig.caBundle")
)

var kinds = map[schema.GroupKind]traits{
	{Kind: "Pod"}:                                          {podSpec: []string{"spec"}},
	{Kind: "PodTemplate"}:                                  {podSpec: []string{"template", "spec"}},
	{Kind: "ReplicationController"}:                        podTemplate,
	{Group: "apps", Kind: "Deployment"}:                    podTemplate,
	{Group: "apps", Kind: "ReplicaSet"}:                    podTemplate,
	{Group: "apps", Kind: "StatefulSet"}:                   podTemplate,
	{Group: "apps", Kind: "DaemonSet"}:                     podTemplate,
	{Group: "apps.openshift.io", Kind: "DeploymentConfig"}: podTemplate,
	object.Job:                        podTemplate,
	{Group: "batch", Kind: "CronJob"}: {podSpec: []string{"spec", "jobTemplate", "spec", "template", "spec"}},

	{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}:   webhooks,
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}: webhooks,
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:                           caBundleAt("spec.caBundle"),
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

	object.Namespace:        {governs: true},
	{Kind: "ResourceQuota"}: {governs: true},
	{Kind: "LimitRange"}:    {governs: true},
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
