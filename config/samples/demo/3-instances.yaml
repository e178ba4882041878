apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: shop
  namespace: team-a
spec:
  templateRef:
    name: web-app
    namespace: platform
  parameters:
    - name: replicas
      value: 3
    - name: greeting
      value: Welcome to the shop
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: blog
  namespace: team-b
spec:
  templateRef:
    name: web-app
    namespace: platform
