apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: payments
  namespace: tenants
spec:
  templateRef:
    name: tenant
  parameters:
    - name: group
      value: payments-developers
    - name: size
      value: large
