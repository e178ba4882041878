name: the sample WebApp runs once its replicas are up
template: ../template.yaml
instance: ../webapp.yaml
cluster: [../namespaces.yaml]
live:
  - kind: Deployment
    status:
      replicas: 3
      updatedReplicas: 3
      readyReplicas: 3
      availableReplicas: 3
      conditions:
        - {type: Available, status: "True"}
expect:
  objects:
    - kind: Deployment
      metadata: {name: shop}
      spec: {replicas: 3}
  fields:
    url: http://shop.team-web.apps.example.com
    readyReplicas: 3
    phase: Running
---
name: the schema refuses a WebApp without replicas
template: ../template.yaml
parameters: {image: "nginx:1.28", replicas: 0}
expect:
  error: greater than or equal to 1
