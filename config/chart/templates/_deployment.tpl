{{- /* deployment writes .values into .deployment, and prints nothing. */}}
{{- define "template-operator.deployment" }}
  {{- $template := .deployment.spec.template }}
  {{- $container := first $template.spec.containers }}
  {{- $_ := set .deployment.spec "replicas" .values.replicas }}
  {{- with .values.podAnnotations }}
    {{- $_ := mergeOverwrite $template.metadata (dict "annotations" .) }}
  {{- end }}
  {{- include "template-operator.copy" (dict "from" .values "to" $template.spec "fields"
    (list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" "volumes")) }}
  {{- include "template-operator.copy" (dict "from" .values "to" $container "fields"
    (list "image" "imagePullPolicy" "resources" "env" "volumeMounts")) }}

  {{- /* Of two arguments for one flag, the manager takes the later. */}}
  {{- $args := $container.args }}
  {{- if .values.v1alpha1 }}
    {{- $args = append $args "--enable-v1alpha1" }}
  {{- end }}
  {{- range $name, $value := .values.flags }}
    {{- if not (kindIs "invalid" $value) }}
      {{- $args = append $args (printf "--%s=%s" $name (include "template-operator.flagValue" $value)) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $container "args" $args }}

  {{- /* The probes and the metrics Service refer to these ports by name, and so follow. */}}
  {{- $flagOfPort := dict "webhooks" "webhook-port" "metrics" "metrics-bind-address" "probes" "health-probe-bind-address" }}
  {{- $taken := dict }}
  {{- range $port := $container.ports }}
    {{- with get ($.values.flags | default dict) (get $flagOfPort $port.name) | toString | splitList ":" | last | atoi }}
      {{- $_ := set $port "containerPort" . }}
    {{- end }}
    {{- $flag := print "flags." (get $flagOfPort $port.name) }}
    {{- with get $taken (toString $port.containerPort) }}
      {{- fail (printf "%s and %s both have the port %v; change one" . $flag $port.containerPort) }}
    {{- end }}
    {{- $_ := set $taken (toString $port.containerPort) $flag }}
  {{- end }}
{{- end }}

{{- /* copy sets .fields of .to as they are in .from, and removes those that are empty there. */}}
{{- define "template-operator.copy" }}
  {{- range $field := .fields }}
    {{- $_ := unset $.to $field }}
    {{- with get $.from $field }}
      {{- $_ := set $.to $field . }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* flagValue prints a value as the manager reads it. A list is a line of CSV. */}}
{{- define "template-operator.flagValue" }}
  {{- if kindIs "slice" . }}
    {{- range $index, $item := . }}
      {{- $text := include "template-operator.flagValue" $item }}
      {{- if $index }},{{ end }}
      {{- if regexMatch `[,"]` $text }}"{{ replace `"` `""` $text }}"{{ else }}{{ $text }}{{ end }}
    {{- end }}
  {{- else if kindIs "string" . }}
    {{- . }}
  {{- else }}
    {{- /* A number from a values file is a float, which a template would print as 1e+06. */}}
    {{- toJson . }}
  {{- end }}
{{- end }}
