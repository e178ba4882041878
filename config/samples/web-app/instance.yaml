apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: shop
  namespace: storefront
spec:
  templateRef:
    name: web-app
    namespace: web-templates
    # It stays on this version when the Template moves on.
    version: "1"
  serviceAccountRef:
    name: web-deployer
  parameters:
    - name: image
      value: nginxinc/nginx-unprivileged:1.28
