# Lets everyone who is logged in read the Templates in template-catalog, where "kubectl template list" looks without being
# told. Create that namespace first.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: template-operator-catalog-reader
  namespace: template-catalog
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: template-operator-catalog-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
