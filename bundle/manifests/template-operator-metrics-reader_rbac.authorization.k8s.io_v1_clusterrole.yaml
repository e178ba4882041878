apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: null
  labels:
    app.kubernetes.io/name: template-operator
  name: template-operator-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
