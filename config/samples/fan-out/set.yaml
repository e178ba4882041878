apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstanceSet
metadata:
  name: pull-secret
  namespace: fleet
spec:
  templateRef:
    name: pull-secret
  namespaceSelector:
    matchLabels:
      example.com/pull-secret: "true"
