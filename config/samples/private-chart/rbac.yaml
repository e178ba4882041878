# The chart gives each queue a PriorityClass.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-queue-chart
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
rules:
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch, create, patch, delete]
