apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: web-app
  namespace: platform
spec:
  targetNamespaces:
    selector:
      matchLabels:
        example.com/tenant: "true"
  sync:
    mode: revert
  parameters:
    - name: image
      description: The platform team chooses the image for everyone.
      value: nginx:1.28
      disableOverride: true
    - name: replicas
      type: number
      value: 1
    - name: greeting
      type: string
      value: Hello
  gotemplate: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .instance.name | quote }}
      labels: {app.kubernetes.io/name: web-app}
    data:
      GREETING: {{ .parameters.greeting | quote }}
    ---
    apiVersion: v1
    kind: Service
    metadata:
      name: {{ .instance.name | quote }}
      labels: {app.kubernetes.io/name: web-app}
    spec:
      selector:
        app: {{ .instance.name | quote }}
      ports:
        - port: 80
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: {{ .instance.name | quote }}
      labels: {app.kubernetes.io/name: web-app}
    spec:
      replicas: {{ .parameters.replicas }}
      selector:
        matchLabels:
          app: {{ .instance.name | quote }}
      template:
        metadata:
          labels:
            app: {{ .instance.name | quote }}
        spec:
          containers:
            - name: web
              image: {{ .parameters.image | quote }}
              envFrom:
                - configMapRef:
                    name: {{ .instance.name | quote }}
