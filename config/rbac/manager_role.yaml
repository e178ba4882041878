# What the operator needs in order to run, whatever it renders.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-manager
rules:
  - apiGroups: [templates.v2.stakater.com]
    resources: [templates, templateinstancesets]
    verbs: [get, list, watch, patch]
  # create and delete are for instances that a set keeps or a Template renders.
  - apiGroups: [templates.v2.stakater.com]
    resources: [templateinstances]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [templates.v2.stakater.com]
    resources: [templates/status, templateinstances/status, templateinstancesets/status]
    verbs: [patch, update]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # A claim whose class waits for its first consumer does not hold back a higher step.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [get, list, watch]
  # Server-side apply names the object even when it creates it, so create can be limited too.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [template-operator, template-operator-strict]
    verbs: [create, patch, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: template-operator-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: template-operator-manager
subjects:
  - kind: ServiceAccount
    name: template-operator
    namespace: template-operator-system
