apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: cache
  namespace: platform
spec:
  targetNamespaces:
    selector:
      matchLabels:
        example.com/tenant: "true"
  sync:
    mode: revert
  rollout:
    maxUnavailable: 1
  helm:
    chart:
      repository:
        # The demo serves ./chart on loopback, and puts that address here.
        url: https://charts.example.com
        name: cache
        version: 1.0.0
    valuesTemplate: "port: 6380"
