{{- /* check refuses values that pass the schema and would give an operator that does not work. */}}
{{- define "template-operator.check" }}
  {{- $overlays := list }}
  {{- range $path, $_ := .Files.Glob "config/overlays/*/kustomization.yaml" }}
    {{- $overlays = append $overlays (dir $path | base) }}
  {{- end }}
  {{- range $name, $_ := .Values.overlays }}
    {{- if not (has $name $overlays) }}
      {{- fail (printf "overlays.%s: there is no such overlay; choose from %s" $name (join ", " $overlays)) }}
    {{- end }}
  {{- end }}

  {{- /* The flags that other objects depend on. Each has a pattern for what it may be, and advice. */}}
  {{- $port := `[1-9]\d{0,4}` }}
  {{- $address := print `(0\.0\.0\.0|\[::\])?:` $port }}
  {{- $limited := dict
    "enable-v1alpha1" (list "" "set the value v1alpha1 instead, which also installs the CRDs")
    "leader-elect" (list "true" "leave it on, since even a single replica runs beside its successor during an upgrade")
    "namespace" (list .Release.Namespace "the operator's Role is in the release's namespace, so choose that with --namespace")
    "health-probe-bind-address" (list $address "the kubelet must reach the probes, so give :PORT")
    "metrics-bind-address" (list (print "0|" $address) "give :PORT, or 0 for no metrics")
    "webhook-port" (list $port "give a port number")
    "webhook-host" (list `0\.0\.0\.0|::` "leave it out, so that the Service reaches the pod")
    "webhook-service" (list "template-operator-webhook" "leave it out, so that the certificate is for the chart's Service")
    "webhook-url" (list "" "leave it out, since it is for a manager outside the cluster")
  }}
  {{- if (.Values.overlays).monitoring }}
    {{- $_ := set $limited "metrics-bind-address" (list $address "overlays.monitoring needs metrics, so give :PORT") }}
    {{- $_ := set $limited "metrics-secure" (list "true" "overlays.monitoring scrapes over TLS, so leave it on") }}
  {{- end }}

  {{- range $name, $value := .Values.flags }}
    {{- if and (hasKey $limited $name) (not (kindIs "invalid" $value)) }}
      {{- $limit := get $limited $name }}
      {{- $text := include "template-operator.flagValue" $value }}
      {{- if not (regexMatch (printf "^(%s)$" (first $limit)) $text) }}
        {{- fail (printf "flags.%s cannot be %q: %s" $name $text (last $limit)) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- range .Values.env }}
    {{- $flag := trimPrefix "TEMPLATE_OPERATOR_" .name | lower | replace "_" "-" }}
    {{- if and (hasPrefix "TEMPLATE_OPERATOR_" .name) (hasKey $limited $flag) }}
      {{- fail (printf "env cannot set %s, which other objects depend on: use flags.%s" .name $flag) }}
    {{- end }}
  {{- end }}
{{- end }}
