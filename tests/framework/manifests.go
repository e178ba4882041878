package framework

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// Lines of a Template's spec.
const (
	Revert   = "sync: {mode: revert}\n"
	Frozen   = "sync: {mode: 'off'}\n"
	Anywhere = "targetNamespaces: {explicit: {allow: {literal: ['*']}}}\n"
)

// The API group and the CRD of the kind Widget, and the JSONPath that tells whether a CRD is established.
const (
	WidgetGroup = "$NS.example.com"
	WidgetCRD   = "widgets." + WidgetGroup
	Established = `.status.conditions[?(@.type=="Established")].status`
)

// APIVersions lets the tests name a kind alone.
var APIVersions = map[string]string{
	"ConfigMap":                        "v1",
	"Namespace":                        "v1",
	"Secret":                           "v1",
	"Service":                          "v1",
	"ServiceAccount":                   "v1",
	"PersistentVolumeClaim":            "v1",
	"Pod":                              "v1",
	"ResourceQuota":                    "v1",
	"StatefulSet":                      "apps/v1",
	"DaemonSet":                        "apps/v1",
	"CronJob":                          "batch/v1",
	"PodDisruptionBudget":              "policy/v1",
	"MutatingWebhookConfiguration":     "admissionregistration.k8s.io/v1",
	"Deployment":                       "apps/v1",
	"Job":                              "batch/v1",
	"HorizontalPodAutoscaler":          "autoscaling/v2",
	"ClusterRole":                      "rbac.authorization.k8s.io/v1",
	"Role":                             "rbac.authorization.k8s.io/v1",
	"RoleBinding":                      "rbac.authorization.k8s.io/v1",
	"APIService":                       "apiregistration.k8s.io/v1",
	"ClusterRoleBinding":               "rbac.authorization.k8s.io/v1",
	"CustomResourceDefinition":         "apiextensions.k8s.io/v1",
	"ValidatingAdmissionPolicy":        "admissionregistration.k8s.io/v1",
	"ValidatingAdmissionPolicyBinding": "admissionregistration.k8s.io/v1",
	"ValidatingWebhookConfiguration":   "admissionregistration.k8s.io/v1",
	"Template":                         "templates.v2.stakater.com/v2alpha1",
	"TemplateInstance":                 "templates.v2.stakater.com/v2alpha1",
	"TemplateInstanceSet":              "templates.v2.stakater.com/v2alpha1",
	"Widget":                           WidgetGroup + "/v1",
}

// Manifest returns one YAML document, ready to be joined to others. metadata is the inside of a
// flow map, such as "name: web, labels: {a: b}".
func Manifest(kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: { %s }\n%s\n", APIVersions[kind], kind, metadata, rest)
}

// ConfigMap returns a ConfigMap with one entry, named "key".
func ConfigMap(name, value string) string {
	return Manifest("ConfigMap", "name: "+name, "data:\n  key: "+value)
}

// ConfigMaps returns a ConfigMap for each name, with the value "rendered". More metadata may follow
// a name, as in "web, namespace: $NS-b".
func ConfigMaps(names ...string) string {
	var manifests strings.Builder
	for _, name := range names {
		manifests.WriteString(ConfigMap(name, "rendered"))
	}
	return manifests.String()
}

// RejectedConfigMap renders well, and the API server refuses it.
func RejectedConfigMap(name string) string {
	return Manifest("ConfigMap", "name: "+name, "data: {'not a key!': x}")
}

// Deployment returns a Deployment whose pods are labelled app=label.
func Deployment(metadata, label string, replicas int, containers string) string {
	return Manifest("Deployment", metadata, fmt.Sprintf(`spec:
  replicas: %d
  selector: {matchLabels: {app: %s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers: %s`, replicas, label, containers))
}

// OneContainer is a list of containers for Deployment.
const OneContainer = "[{name: web, image: 'web:1'}]"

// CRD defines a schemaless kind in the test's own group. All such kinds claim the same short name,
// so a second one is not established while the first exists.
func CRD(kind, annotations string) string {
	plural := strings.ToLower(kind) + "s"
	return Manifest("CustomResourceDefinition", fmt.Sprintf("name: %s.%s, annotations: {%s}", plural, WidgetGroup, annotations), `spec:
  group: `+WidgetGroup+`
  scope: Namespaced
  names: {kind: `+kind+`, plural: `+plural+`, shortNames: [$NS]}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`)
}

// Indent indents each line by two spaces.
func Indent(text string) string {
	return "  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n"
}

// Base64 encodes text as a Secret's data holds it.
func Base64(text string) string {
	return base64.StdEncoding.EncodeToString([]byte(text))
}
