name: parameters become values and the fixed IDs are removed
template: ../template.yaml
instance: ../instance.yaml
chart: chart
expect:
  objects:
    - kind: StatefulSet
      spec:
        replicas: 3
        volumeClaimTemplates:
          - spec: {resources: {requests: {storage: 5Gi}}}
        template:
          spec:
            securityContext: {runAsNonRoot: true, fsGroup: null}
            containers:
              - {name: queue, securityContext: {runAsUser: null}}
---
name: storage has a limit
template: ../template.yaml
instance: ../instance.yaml
parameters: {storage: 500Gi}
chart: chart
expect:
  error: 'parameter "storage"'
