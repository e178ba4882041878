# The account that Prometheus scrapes as. It may read /metrics and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: template-operator-scraper
  namespace: template-operator-system
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
metadata:
  name: template-operator-scraper
  namespace: template-operator-system
  annotations:
    kubernetes.io/service-account.name: template-operator-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: template-operator-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: template-operator-metrics-reader
subjects:
  - kind: ServiceAccount
    name: template-operator-scraper
    namespace: template-operator-system
