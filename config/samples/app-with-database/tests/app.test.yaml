name: the database is healthy with its first replica
template: ../template.yaml#database
chart: chart
live:
  - {kind: StatefulSet, status: {readyReplicas: 1}}
expect:
  health: Healthy
---
name: the database says why it is not healthy
template: ../template.yaml#database
chart: chart
live:
  - {kind: StatefulSet, status: {replicas: 2}}
expect:
  health: Progressing
  healthMessage: no replica is ready
---
name: the app gets the URL and waits for its migration
template: ../template.yaml#app
instance: ../instance.yaml#app
cluster:
  - {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {url: "postgres://db/app"}}
expect:
  objects:
    - {kind: Secret, stringData: {DATABASE_URL: "postgres://db/app"}}
    - {kind: Job, spec: {template: {spec: {containers: [{args: [migrate]}]}}}}
    - {kind: Deployment, metadata: {annotations: {templates.v2.stakater.com/step: "1"}}}
