apiVersion: v1
kind: ServiceAccount
metadata:
  name: template-operator
  namespace: template-operator-system
