{{- with .Values.extraRules }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-extra-rules
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
rules:
  {{- toYaml . | nindent 2 }}
{{- end }}
