apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "base.name" . }}
  labels: {{- include "base.labels" . | nindent 4 }}
  annotations:
    values: {{ toJson .Values | quote }}
