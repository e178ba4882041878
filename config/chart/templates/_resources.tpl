{{- /*
resource prints the objects at .path, which is a file or a folder with a kustomization. Of kustomize, it knows the
fields resources and namespace. .namespaced says that an enclosing kustomization sets the namespace.
*/}}
{{- define "template-operator.resource" }}
  {{- $kustomization := .root.Files.Get (print .path "/kustomization.yaml") | fromYaml }}
  {{- range $kustomization.resources }}
    {{- $path := print $.path "/" . | clean }}
    {{- include "template-operator.resource" (dict "root" $.root "path" $path "namespaced" (or $.namespaced $kustomization.namespace)) }}
  {{- else }}
    {{- $text := .root.Files.Get .path | required (printf "the chart has no %s; link its folder into config/chart/config" .path) }}
    {{- $text = replace "namespace: template-operator-system" (printf "namespace: %q" .root.Release.Namespace) $text }}
    {{- range regexSplit "(?m)^---$" $text -1 }}
      {{- with fromYaml . }}
        {{- include "template-operator.object" (dict "root" $.root "object" . "namespaced" $.namespaced) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* object prints .object, as the release and its values change it. */}}
{{- define "template-operator.object" }}
  {{- $object := .object }}
  {{- if and .namespaced (not (hasPrefix "Cluster" $object.kind)) }}
    {{- $_ := set $object.metadata "namespace" .root.Release.Namespace }}
  {{- end }}

  {{- if eq $object.kind "CustomResourceDefinition" }}
    {{- /* Deleting a CRD would delete every object of its kind. */}}
    {{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
    {{- $_ := merge $object.metadata (dict "annotations" $keep) }}
  {{- else if eq $object.kind "Deployment" }}
    {{- include "template-operator.deployment" (dict "deployment" $object "values" .root.Values) }}
  {{- else if and (eq $object.kind "Service") (eq $object.metadata.name "template-operator-webhook") }}
    {{- with get (.root.Values.flags | default dict) "webhook-port" }}
      {{- $_ := set (first $object.spec.ports) "targetPort" (int .) }}
    {{- end }}
  {{- end }}

  {{- /* The operator's Secrets would go with a Namespace that the release owned. */}}
  {{- if ne $object.kind "Namespace" }}
    {{- printf "\n---\n%s\n" (toYaml $object) }}
  {{- end }}
{{- end }}
