# Whoever can edit a namespace can use these kinds there, as under OLM. The webhook keeps that from
# giving them any right of the operator's, and so leaves sets to publishers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [templates.v2.stakater.com]
    resources: [templates, templateinstances, templateinstancesets]
    verbs: [create, update, patch, delete, deletecollection, get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [templates.v2.stakater.com]
    resources: [templates, templateinstances, templateinstancesets]
    verbs: [get, list, watch]
