apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: cache
  namespace: team-a
spec:
  templateRef:
    name: cache
    namespace: platform
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: cache
  namespace: team-b
spec:
  templateRef:
    name: cache
    namespace: platform
