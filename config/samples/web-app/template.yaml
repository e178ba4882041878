apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: web-app
  namespace: web-templates
spec:
  version: "1"
  revisionHistoryLimit: 5
  applyAs: InstanceServiceAccount
  targetNamespaces:
    selector:
      matchLabels:
        example.com/web: "true"
  sync:
    mode: revert
    # The first value is a starting point. Teams and autoscalers may change it.
    ignoreFields: [spec.replicas]
  parameters:
    - name: image
      description: An image that serves HTTP on port 8080.
      type: string
      required: true
    - name: replicas
      # It used to be called size. An instance that still says so works, and is warned.
      aliases: [size]
      type: number
      schema: {type: integer, minimum: 1}
      value: 2
  gotemplate: |
    {{- $name := .instance.name | quote }}
    apiVersion: v1
    kind: Secret
    metadata:
      name: {{ $name }}
    stringData:
      # Made once for each instance, and kept under this name through any edit.
      SESSION_KEY: {{ remember "session" (randAlphaNum 32) | quote }}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: {{ $name }}
    spec:
      replicas: {{ .parameters.replicas }}
      selector:
        matchLabels:
          app: {{ $name }}
      template:
        metadata:
          labels:
            app: {{ $name }}
        spec:
          containers:
            - name: web
              image: {{ .parameters.image | quote }}
              envFrom:
                - secretRef: {name: {{ $name }} }
              ports:
                - {name: http, containerPort: 8080}
              readinessProbe:
                httpGet: {path: /, port: http}
              resources:
                requests: {cpu: 50m, memory: 64Mi}
    ---
    apiVersion: v1
    kind: Service
    metadata:
      name: {{ $name }}
    spec:
      selector:
        app: {{ $name }}
      ports:
        - {name: http, port: 80, targetPort: http}
    ---
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: {{ $name }}
    spec:
      rules:
        - host: {{ .instance.name }}.{{ .instance.namespace }}.apps.example.com
          http:
            paths:
              - path: /
                pathType: Prefix
                backend:
                  service:
                    name: {{ $name }}
                    port: {name: http}
  outputs:
    - name: service
      from: {apiVersion: v1, kind: Service, name: "{.instance.name}"}
      fields:
        - {name: clusterIP, jsonPath: "{.spec.clusterIP}"}
    - name: ingress
      from: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: "{.instance.name}"}
      fields:
        - {name: host, jsonPath: "{.spec.rules[0].host}"}
