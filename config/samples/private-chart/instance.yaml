apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: events
  namespace: orders
spec:
  templateRef:
    name: queue
    namespace: charts
  parameters:
    - name: replicas
      value: 3
