apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: null
  labels:
    app.kubernetes.io/name: template-operator
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: template-operator-v1alpha1-editor
rules:
- apiGroups:
  - templates.stakater.com
  resources:
  - templateinstances
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
  - get
  - list
  - watch
