# Lets its holders write sets, and Templates that are applied with the operator's rights, which makes them as
# strong as the operator. escalate counts only when a ClusterRoleBinding grants it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: template-operator-publisher
rules:
  - apiGroups: [templates.v2.stakater.com]
    resources: [templates]
    verbs: [get, list, watch, create, update, patch, delete, escalate]
  - apiGroups: [templates.v2.stakater.com]
    resources: [templateinstancesets]
    verbs: [get, list, watch, create, update, patch, delete]
