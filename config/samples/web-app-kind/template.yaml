apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: web-app-kind
  namespace: web-platform
spec:
  description: A web app with a Deployment, a Service and an Ingress.
  api:
    group: platform.example.com
    kind: WebApp
    version: v1
    columns:
      - {name: URL, field: url}
  # Hand-written instances are refused, so RBAC on WebApps decides who may use this.
  instantiableBy: Kind
  targetNamespaces:
    selector:
      matchLabels:
        example.com/web: "true"
  sync:
    mode: revert
  parameters:
    - name: image
      description: An image that serves HTTP on port 8080.
      type: string
      required: true
    - name: replicas
      description: How many pods serve the app.
      type: number
      schema: {type: integer, minimum: 1}
      value: 2
  status:
    fields:
      - path: url
        value: "http://{{ .metadata.name }}.{{ .metadata.namespace }}.apps.example.com"
      - path: readyReplicas
        type: int
        value: "{{ readyReplicas .children.deployment }}"
      - path: phase
        value: Running
        when:
          - {field: "{{ allReplicasReady .children.deployment }}", equals: "true"}
      - path: phase
        value: Starting
  gotemplate: |
    {{- $name := .instance.name | quote }}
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
              ports:
                - {name: http, containerPort: 8080}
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
