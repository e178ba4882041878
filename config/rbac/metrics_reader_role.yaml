# For whoever scrapes the operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
