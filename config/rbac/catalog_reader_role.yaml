# Bind it in a catalog's namespace, as config/overlays/catalog does. Unlike template-operator-viewer it leaves out the
# instances and sets there, whose values are not for every tenant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-catalog-reader
rules:
  - apiGroups: [templates.v2.stakater.com]
    resources: [templates]
    verbs: [get, list, watch]
