# The impersonation overlay, narrowed to accounts of one name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-web-deployer
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [web-deployer]
    verbs: [impersonate]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web-deployer
  namespace: storefront
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: web-deployer
  namespace: storefront
rules:
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [get, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: web-deployer
  namespace: storefront
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: web-deployer
subjects:
  - kind: ServiceAccount
    name: web-deployer
    namespace: storefront
