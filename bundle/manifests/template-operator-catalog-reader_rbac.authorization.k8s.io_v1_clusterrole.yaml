apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: null
  labels:
    app.kubernetes.io/name: template-operator
  name: template-operator-catalog-reader
rules:
- apiGroups:
  - templates.v2.stakater.com
  resources:
  - templates
  verbs:
  - get
  - list
  - watch
