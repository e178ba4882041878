apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: shop
  namespace: storefront
spec:
  templateRef:
    name: web-app
    namespace: web-templates
  serviceAccountRef:
    name: web-deployer
  parameters:
    - name: image
      value: nginxinc/nginx-unprivileged:1.28
