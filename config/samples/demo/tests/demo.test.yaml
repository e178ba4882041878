name: the shop has its own replicas and greeting
template: ../2-template.yaml
instance: ../3-instances.yaml#shop
cluster: [../1-namespaces.yaml]
expect:
  objects:
    - {kind: Deployment, spec: {replicas: 3}}
    - {kind: ConfigMap, data: {GREETING: Welcome to the shop}}
  health: Progressing
---
name: a team cannot choose the image
template: ../2-template.yaml
parameters: {image: "nginx:latest"}
expect:
  error: 'parameter "image"'
---
name: only tenants get the guard rails
template: ../guard-rails.yaml
instance: ../guard-rails.yaml
cluster: [../1-namespaces.yaml]
expect:
  objects:
    - {kind: NetworkPolicy, metadata: {namespace: team-a}, spec: {podSelector: {}}}
    - {kind: NetworkPolicy, metadata: {namespace: team-b}}
  absent:
    - {kind: NetworkPolicy, metadata: {namespace: platform}}
