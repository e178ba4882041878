apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: front
  namespace: shop
spec:
  templateRef:
    name: web
    namespace: platform
  parameters:
    - name: replicas
      value: 3
    - name: greeting
      valueFrom:
        configMapKeyRef: {name: texts, key: greeting}
    - name: password
      valueFrom:
        secretKeyRef: {name: login, key: password}
