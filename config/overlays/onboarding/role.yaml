# For Templates that make a Namespace and give people one of the built-in roles in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-onboarding
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [view, edit, admin]
    verbs: [bind]
