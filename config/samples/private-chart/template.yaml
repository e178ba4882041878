apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: queue
  namespace: charts
spec:
  targetNamespaces:
    explicit:
      allow:
        literal: [orders]
  sync:
    mode: revert
  parameters:
    - name: replicas
      type: number
      enum: [1, 3, 5]
      value: 1
    - name: storage
      type: string
      pattern: '^[1-9][0-9]?Gi$'
      value: 5Gi
  helm:
    chart:
      repository:
        url: https://charts.example.com
        name: queue
        version: 2.4.1
        # To accept no other bytes even if 2.4.1 is pushed again, give the value of status.chart.digest:
        # digest: sha256:5f2b1c0e8a7d4963b0c1e2f3a4d5968778695a4b3c2d1e0f9a8b7c6d5e4f3a21
        auth:
          secretRef:
            name: chart-login
    # Tenants choose these two values, and no other.
    valuesTemplate: |
      replicaCount: {{ .parameters.replicas }}
      persistence:
        size: {{ .parameters.storage | quote }}
    # For what the chart has no value for. OpenShift assigns these IDs itself, and refuses fixed ones.
    patches:
      - target: {kind: StatefulSet}
        optional: true
        remove:
          - spec.template.spec.securityContext.fsGroup
          - spec.template.spec.containers[].securityContext.runAsUser
