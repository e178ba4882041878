apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstanceSet
metadata:
  name: guard-rails
  namespace: tenants
spec:
  templateRef:
    name: guard-rails
  namespaceSelector:
    matchExpressions:
      - {key: example.com/team, operator: Exists}
  # For each parameter, the last override that matches wins.
  overrides:
    - namespaceSelector:
        matchLabels:
          example.com/size: large
      parameters:
        - {name: cpu, value: 16}
        - {name: memory, value: 64Gi}
    - namespaces: [analytics]
      parameters:
        - {name: memory, value: 256Gi}
  # A mistyped selector removes nothing. With fewer than ten namespaces, every removal needs approval.
  prune:
    maxPercent: 10
