name: the sample instance
template: ../template.yaml
instance: ../instance.yaml
cluster: [../namespaces.yaml]
expect:
  objects:
    - kind: Ingress
      metadata: {name: shop}
      spec:
        rules:
          - host: shop.storefront.apps.example.com
  snapshot: true
---
name: parameters reach the Deployment
template: ../template.yaml
parameters: {image: "nginx:1.28", replicas: 3}
expect:
  objects:
    - kind: Deployment
      spec:
        replicas: 3
        template:
          spec:
            containers:
              - {name: web, image: "nginx:1.28"}
  absent:
    - kind: HorizontalPodAutoscaler
---
name: an image is required
template: ../template.yaml
expect:
  error: 'parameter "image": is required'
---
name: a namespace without the label is not served
template: ../template.yaml
parameters: {image: "nginx:1.28"}
cluster:
  - {apiVersion: v1, kind: Namespace, metadata: {name: other}}
expect:
  error: does not serve namespace other
---
name: it is healthy and has its address once the replicas are up
template: ../template.yaml
instance: ../instance.yaml
live:
  - kind: Service
    spec: {clusterIP: 10.0.0.7}
  - kind: Deployment
    status:
      replicas: 2
      updatedReplicas: 2
      readyReplicas: 2
      availableReplicas: 2
      conditions:
        - {type: Available, status: "True"}
expect:
  health: Healthy
  outputs:
    clusterIP: {shop: 10.0.0.7}
    host: {shop: shop.storefront.apps.example.com}
