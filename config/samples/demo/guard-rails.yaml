apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: guard-rails
  namespace: platform
spec:
  instantiableBy: Sets
  targetNamespaces:
    selector: {}
  sync:
    mode: strict
  gotemplate: |
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: same-namespace-only
    spec:
      podSelector: {}
      ingress:
        - from:
            - podSelector: {}
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstanceSet
metadata:
  name: guard-rails
  namespace: platform
spec:
  templateRef:
    name: guard-rails
  namespaceSelector:
    matchLabels:
      example.com/tenant: "true"
