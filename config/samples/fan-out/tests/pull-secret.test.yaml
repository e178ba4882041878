name: each labelled namespace gets the login
template: ../template.yaml
instance: ../set.yaml
cluster:
  - ../namespaces.yaml
  - apiVersion: v1
    kind: Secret
    metadata: {name: registry, namespace: fleet}
    stringData: {.dockerconfigjson: '{"auths": {}}'}
expect:
  objects:
    - kind: Secret
      metadata: {name: registry, namespace: search}
      type: kubernetes.io/dockerconfigjson
      stringData: {.dockerconfigjson: '{"auths": {}}'}
    - {kind: Secret, metadata: {name: registry, namespace: billing}}
  absent:
    - {kind: Secret, metadata: {namespace: fleet}}
---
name: nothing is copied without the source
template: ../template.yaml
namespace: search
expect:
  error: Secret fleet/registry
