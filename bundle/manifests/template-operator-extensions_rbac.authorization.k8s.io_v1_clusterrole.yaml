aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      templates.v2.stakater.com/aggregate-to-operator: "true"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  creationTimestamp: null
  labels:
    app.kubernetes.io/name: template-operator
  name: template-operator-extensions
rules: null
