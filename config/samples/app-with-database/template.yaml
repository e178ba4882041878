apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: database
  namespace: app-templates
spec:
  targetNamespaces:
    selector:
      matchLabels:
        example.com/apps: "true"
  sync:
    mode: revert
  # Healthy as soon as the first replica serves, so that apps need not wait for a standby.
  health:
    - group: apps
      kind: StatefulSet
      healthy: status.?readyReplicas.orValue(0) > 0
      message: "'no replica is ready'"
  helm:
    # The chart is to make a Secret with the release's name, and the key "url".
    chart:
      repository:
        url: https://charts.example.com
        name: postgres
        version: 1.0.0
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: app
  namespace: app-templates
spec:
  targetNamespaces:
    selector:
      matchLabels:
        example.com/apps: "true"
  sync:
    mode: revert
  rollout:
    maxUnavailable: 1
  parameters:
    - name: image
      value: registry.example.com/app:1
      disableOverride: true
    - name: databaseURL
      type: string
      required: true
  gotemplate: |
    {{- $name := .instance.name | quote }}
    apiVersion: v1
    kind: Secret
    metadata:
      name: {{ $name }}
    stringData:
      DATABASE_URL: {{ .parameters.databaseURL | quote }}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata:
      # Each image gets a Job of its own, since a Job's pod cannot be changed.
      name: {{ .instance.name }}-migrate-{{ .parameters.image | sha256sum | trunc 8 }}
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: migrate
              image: {{ .parameters.image | quote }}
              args: [migrate]
              envFrom:
                - secretRef: {name: {{ $name }} }
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: {{ $name }}
      annotations:
        templates.v2.stakater.com/step: "1"
    spec:
      selector:
        matchLabels:
          app: {{ $name }}
      template:
        metadata:
          labels:
            app: {{ $name }}
        spec:
          containers:
            - name: app
              image: {{ .parameters.image | quote }}
              envFrom:
                - secretRef: {name: {{ $name }} }
