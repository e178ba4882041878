# Nothing unless asked for.
{{- if .Values.never }}
kind: Never
{{- end }}
