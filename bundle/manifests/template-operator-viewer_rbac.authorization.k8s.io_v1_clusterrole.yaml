apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: null
  labels:
    app.kubernetes.io/name: template-operator
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: template-operator-viewer
rules:
- apiGroups:
  - templates.v2.stakater.com
  resources:
  - templates
  - templateinstances
  - templateinstancesets
  verbs:
  - get
  - list
  - watch
