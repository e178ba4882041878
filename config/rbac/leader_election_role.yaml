apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: template-operator-leader-election
  namespace: template-operator-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: template-operator-leader-election
  namespace: template-operator-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: template-operator-leader-election
subjects:
  - kind: ServiceAccount
    name: template-operator
    namespace: template-operator-system
