# With no targetNamespaces, only those who can write in tenants can onboard a team.
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: tenant
  namespace: tenants
spec:
  sync:
    mode: strict
  parameters:
    - name: group
      description: The group whose members work in the namespace.
      type: string
      required: true
    - name: role
      type: string
      enum: [view, edit, admin]
      value: edit
    - name: size
      type: string
      enum: [small, large]
      value: small
  gotemplate: |
    {{- $namespace := printf "team-%s" .instance.name | quote }}
    {{- $large := eq .parameters.size "large" }}
    apiVersion: v1
    kind: Namespace
    metadata:
      name: {{ $namespace }}
      labels:
        pod-security.kubernetes.io/enforce: baseline
      annotations:
        # Offboarding removes the access, and leaves the team's data for a person to delete.
        templates.v2.stakater.com/deletion-policy: Orphan
    ---
    apiVersion: v1
    kind: ResourceQuota
    metadata:
      name: compute
      namespace: {{ $namespace }}
    spec:
      hard:
        requests.cpu: {{ ternary "16" "4" $large | quote }}
        requests.memory: {{ ternary "64Gi" "16Gi" $large }}
    ---
    apiVersion: v1
    kind: LimitRange
    metadata:
      name: defaults
      namespace: {{ $namespace }}
    spec:
      limits:
        - type: Container
          defaultRequest: {cpu: 100m, memory: 128Mi}
    ---
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: same-namespace-only
      namespace: {{ $namespace }}
    spec:
      podSelector: {}
      ingress:
        - from:
            - podSelector: {}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      # A binding's role cannot change, so another role makes another binding.
      name: team-{{ .parameters.role }}
      namespace: {{ $namespace }}
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: {{ .parameters.role }}
    subjects:
      - apiGroup: rbac.authorization.k8s.io
        kind: Group
        name: {{ .parameters.group | quote }}
