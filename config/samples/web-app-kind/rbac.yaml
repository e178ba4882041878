# What this prints: template-operator render --rbac -f template.yaml -f webapp.yaml
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
  name: template-operator:web-app-kind
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    templates.v2.stakater.com/aggregate-to-operator: "true"
  name: template-operator:webapps.platform.example.com:operator
rules:
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - webapps.platform.example.com
  resources:
  - customresourcedefinitions
  verbs:
  - create
  - patch
- apiGroups:
  - platform.example.com
  resources:
  - webapps
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - platform.example.com
  resources:
  - webapps/status
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    kubernetes.io/description: |
      Nobody has this role until you bind it. To let a group view webapps in one namespace, run:
      kubectl create rolebinding webapps-view --clusterrole=template-operator:webapps.platform.example.com:view --group=GROUP -n NAMESPACE
  name: template-operator:webapps.platform.example.com:view
rules:
- apiGroups:
  - platform.example.com
  resources:
  - webapps
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    kubernetes.io/description: |
      Nobody has this role until you bind it. To let a group edit webapps in one namespace, run:
      kubectl create rolebinding webapps-edit --clusterrole=template-operator:webapps.platform.example.com:edit --group=GROUP -n NAMESPACE
  name: template-operator:webapps.platform.example.com:edit
rules:
- apiGroups:
  - platform.example.com
  resources:
  - webapps
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
