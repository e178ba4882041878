# The team may write WebApps in its namespace. It needs no right on TemplateInstances, or on what they render.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: webapps-edit
  namespace: team-web
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: template-operator:webapps.platform.example.com:edit
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: web-developers
