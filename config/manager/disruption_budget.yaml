apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: template-operator
  namespace: template-operator-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: template-operator
