# For instances that name a serviceAccountRef. It lets the operator act as any ServiceAccount, the
# mightiest included: add resourceNames to narrow it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-impersonation
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
