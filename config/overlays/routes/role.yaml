# For Templates that render OpenShift Routes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-routes
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
rules:
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [get, list, watch, create, update, patch, delete]
  # OpenShift asks for this before it lets a Route set its own host or certificate.
  - apiGroups: [route.openshift.io]
    resources: [routes/custom-host]
    verbs: [create, update]
