apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: baseline-everywhere
  namespace: fleet
spec:
  templateRef:
    name: baseline-everywhere
  parameters:
    - name: namespaces
      valueFrom:
        objectFieldRef:
          apiVersion: v1
          kind: Namespace
          labelSelector:
            matchLabels:
              example.com/baseline: "true"
          jsonPath: .items[*].metadata.name
