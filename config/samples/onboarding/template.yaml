apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: guard-rails
  namespace: tenants
spec:
  # No tenant can make an instance with values of their own, so the set alone says which namespaces are served.
  instantiableBy: Sets
  targetNamespaces:
    selector: {}
  sync:
    mode: strict
  parameters:
    - name: cpu
      type: number
      value: 4
    - name: memory
      type: string
      value: 16Gi
  gotemplate: |
    apiVersion: v1
    kind: ResourceQuota
    metadata:
      name: compute
    spec:
      hard:
        requests.cpu: {{ .parameters.cpu | quote }}
        requests.memory: {{ .parameters.memory | quote }}
    ---
    apiVersion: v1
    kind: LimitRange
    metadata:
      name: defaults
    spec:
      limits:
        - type: Container
          defaultRequest: {cpu: 100m, memory: 128Mi}
    ---
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: same-team-only
    spec:
      podSelector: {}
      ingress:
        - from:
            - podSelector: {}
            - namespaceSelector:
                matchLabels:
                  example.com/team: {{ index .namespace.labels "example.com/team" | quote }}
