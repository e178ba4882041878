# Gives the operator the rules of every ClusterRole that has the label below.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-extensions
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        templates.v2.stakater.com/aggregate-to-operator: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: template-operator-extensions
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: template-operator-extensions
subjects:
  - kind: ServiceAccount
    name: template-operator
    namespace: template-operator-system
