apiVersion: example.com/v1
kind: Cart
metadata:
  name: {{ include "base.name" . }}
spec:
  keywords: {{ toJson .Chart.Keywords }}
  sorted: {{ sortAlpha .Chart.Keywords | toJson }}
  visits: {{ $_ := set .Values.resources "visits" (add1 (.Values.resources.visits | default 0)) }}{{ .Values.resources.visits }}
  subcharts: {{ keys .Subcharts | sortAlpha | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "base.name" . }}
  labels: {{- include "base.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  template:
    metadata:
      annotations:
        checksum: {{ include (print $.Template.BasePath "/settings.yaml") . | sha256sum }}
    spec:
      containers:
        - name: shop
          image: shop:{{ .Chart.AppVersion }}
          resources: {{- pick .Values.resources "limits" "requests" | toYaml | nindent 12 }}
{{- range $i, $host := .Values.hosts }}
---
apiVersion: v1
kind: Service
metadata:
  name: host-{{ $i }}
  namespace: {{ $.Release.Namespace }}
spec:
  externalName: {{ $host }}
{{- end }}
