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
    apiVersion: v1
    kind: Namespace
    metadata:
      name: {{ $namespace }}
      labels:
        pod-security.kubernetes.io/enforce: baseline
        # The set of guard rails selects by the first of these, and sizes the quota by the second.
        example.com/team: {{ .instance.name | quote }}
        example.com/size: {{ .parameters.size | quote }}
      annotations:
        # Offboarding removes the access, and leaves the team's data and guard rails for a person to delete.
        templates.v2.stakater.com/deletion-policy: Orphan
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
