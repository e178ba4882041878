apiVersion: v1
kind: Namespace
metadata:
  name: template-operator-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
