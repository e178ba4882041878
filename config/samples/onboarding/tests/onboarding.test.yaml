name: the last override that matches sizes the quota
template: ../template.yaml
instance: ../set.yaml
cluster: [../namespaces.yaml]
expect:
  objects:
    - kind: ResourceQuota
      metadata: {namespace: storage}
      spec: {hard: {requests.cpu: "4", requests.memory: 16Gi}}
    - kind: ResourceQuota
      metadata: {namespace: analytics}
      spec: {hard: {requests.cpu: "16", requests.memory: 256Gi}}
---
name: traffic is allowed from the namespaces of the same team
template: ../template.yaml
cluster:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: ledger, labels: {example.com/team: payments}}
expect:
  objects:
    - kind: NetworkPolicy
      metadata: {namespace: ledger}
      spec:
        ingress:
          - from:
              - namespaceSelector: {matchLabels: {example.com/team: payments}}
---
name: a team gets a labelled namespace and access to it
template: ../team-template.yaml
instance: ../team.yaml
expect:
  objects:
    - kind: Namespace
      metadata:
        name: team-payments
        labels: {example.com/team: payments, example.com/size: large}
    - kind: RoleBinding
      metadata: {namespace: team-payments}
      roleRef: {name: edit}
      subjects: [{name: payments-developers}]
---
name: a team cannot be given any role
template: ../team-template.yaml
parameters: {group: developers, role: cluster-admin}
expect:
  error: 'parameter "role"'
