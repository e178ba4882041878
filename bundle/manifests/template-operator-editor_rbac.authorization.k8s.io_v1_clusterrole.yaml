apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: null
  labels:
    app.kubernetes.io/name: template-operator
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: template-operator-editor
rules:
- apiGroups:
  - templates.v2.stakater.com
  resources:
  - templates
  - templateinstances
  - templateinstancesets
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
  - get
  - list
  - watch
