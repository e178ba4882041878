# What --enable-v1alpha1 needs. Without its CRDs, these rules grant nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-v1alpha1
rules:
  - apiGroups: [templates.stakater.com]
    resources: [clustertemplateinstances, templateinstances, templates]
    verbs: [get, list, watch]
  - apiGroups: [templates.stakater.com]
    resources: [clustertemplateinstances/status, templateinstances/status]
    verbs: [patch]
  # OpenShift asks for this before it accepts an owner reference that blocks its owner's deletion.
  - apiGroups: [templates.stakater.com]
    resources: [clustertemplateinstances/finalizers, templateinstances/finalizers, templates/finalizers]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: template-operator-v1alpha1
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: template-operator-v1alpha1
subjects:
  - kind: ServiceAccount
    name: template-operator
    namespace: template-operator-system
---
# Tenants get the namespaced kind alone. Whoever writes one of the other two uses the operator's rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-v1alpha1-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [templates.stakater.com]
    resources: [templateinstances]
    verbs: [create, update, patch, delete, deletecollection, get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-v1alpha1-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [templates.stakater.com]
    resources: [templateinstances]
    verbs: [get, list, watch]
