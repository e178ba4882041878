name: a first install generates a password
template: ../template.yaml
chart: ../chart
namespace: team-a
expect:
  objects:
    - {kind: Service, spec: {ports: [{port: 6380}]}}
  snapshot: true
---
name: an existing password is kept
template: ../template.yaml
chart: ../chart
namespace: team-a
cluster:
  - {apiVersion: v1, kind: Secret, metadata: {name: cache}, stringData: {password: from-before}}
expect:
  objects:
    - {kind: Secret, stringData: {password: from-before}}
