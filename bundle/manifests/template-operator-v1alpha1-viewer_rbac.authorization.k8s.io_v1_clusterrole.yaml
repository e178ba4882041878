apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: null
  labels:
    app.kubernetes.io/name: template-operator
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: template-operator-v1alpha1-viewer
rules:
- apiGroups:
  - templates.stakater.com
  resources:
  - templateinstances
  verbs:
  - get
  - list
  - watch
