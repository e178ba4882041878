apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: baseline
  namespace: fleet
spec:
  targetNamespaces:
    selector: {}
  sync:
    mode: revert
  gotemplate: |
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: deny-ingress
    spec:
      podSelector: {}
      policyTypes: [Ingress]
    ---
    apiVersion: v1
    kind: LimitRange
    metadata:
      name: baseline
    spec:
      limits:
        - type: Container
          defaultRequest: {cpu: 100m, memory: 128Mi}
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: baseline-everywhere
  namespace: fleet
spec:
  sync:
    mode: revert
  parameters:
    - name: namespaces
      type: array
      required: true
  gotemplate: |
    {{- range .parameters.namespaces }}
    ---
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: TemplateInstance
    metadata:
      name: baseline
      namespace: {{ . | quote }}
    spec:
      templateRef:
        name: baseline
        namespace: {{ $.instance.namespace | quote }}
    {{- end }}
