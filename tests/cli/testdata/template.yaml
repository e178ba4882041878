# A café for each tenant.
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: web
  namespace: platform
spec:
  targetNamespaces:
    explicit:
      allow:
        literal: [shop]
  parameters:
    - name: replicas
      type: number
      value: 2
    - name: greeting
      value: héllo
    - name: password
      value: none
  gotemplate: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .instance.name }}
    data:
      replicas: "{{ .parameters.replicas }}"
      greeting: {{ .parameters.greeting | quote }}
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: {{ .instance.name }}
    stringData:
      password: {{ .parameters.password | quote }}
