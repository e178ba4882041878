apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: template-operator
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: template-operator
  unhealthyPodEvictionPolicy: AlwaysAllow
