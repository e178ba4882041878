{{- define "base.name" -}}{{ .Release.Name }}-{{ .Chart.Name }}{{- end }}
{{- define "base.labels" -}}
managed-by: {{ .Release.Service }}
region: {{ .Values.global.region }}
{{- end }}
