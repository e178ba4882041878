package e2e

import (
	"fmt"
	"strings"
)

// Template specs.
const (
	revert   = "sync: {mode: revert}\n"
	frozen   = "sync: {mode: 'off'}\n"
	anywhere = "targetNamespaces: {explicit: {allow: {literal: ['*']}}}\n"
)

const (
	widgetGroup = "$NS.example.com"
	widgetCRD   = "widgets." + widgetGroup
	established = `.status.conditions[?(@.type=="Established")].status`
)

// apiVersions lets the tests name a kind alone.
var apiVersions = map[string]string{
	"ConfigMap":                        "v1",
	"Namespace":                        "v1",
	"Secret":                           "v1",
	"Service":                          "v1",
	"ServiceAccount":                   "v1",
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
	"Widget":                           widgetGroup + "/v1",
}

// manifest returns one YAML document, ready to be joined to others. metadata is the inside of a
// flow map, such as "name: web, labels: {a: b}".
func manifest(kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: { %s }\n%s\n", apiVersions[kind], kind, metadata, rest)
}

// configMap returns a ConfigMap with one entry, named "key".
func configMap(name, value string) string {
	return manifest("ConfigMap", "name: "+name, "data:\n  key: "+value)
}

// configMaps returns a ConfigMap for each name, with the value "rendered". More metadata may follow
// a name, as in "web, namespace: $NS-b".
func configMaps(names ...string) string {
	var manifests strings.Builder
	for _, name := range names {
		manifests.WriteString(configMap(name, "rendered"))
	}
	return manifests.String()
}

// rejectedConfigMap renders well, and the API server refuses it.
func rejectedConfigMap(name string) string {
	return manifest("ConfigMap", "name: "+name, "data: {'not a key!': x}")
}

// deployment returns a Deployment whose pods are labelled app=label.
func deployment(metadata, label string, replicas int, containers string) string {
	return manifest("Deployment", metadata, fmt.Sprintf(`spec:
  replicas: %d
  selector: {matchLabels: {app: %s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers: %s`, replicas, label, containers))
}

const oneContainer = "[{name: web, image: 'web:1'}]"

// crd defines a schemaless kind in the test's own group. All such kinds claim the same short name,
// so a second one is not established while the first exists.
func crd(kind, annotations string) string {
	plural := strings.ToLower(kind) + "s"
	return manifest("CustomResourceDefinition", fmt.Sprintf("name: %s.%s, annotations: {%s}", plural, widgetGroup, annotations), `spec:
  group: `+widgetGroup+`
  scope: Namespaced
  names: {kind: `+kind+`, plural: `+plural+`, shortNames: [$NS]}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`)
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n"
}
