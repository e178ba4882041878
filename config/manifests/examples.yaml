# The CSV's alm-examples, which fill the console's forms. They need no rights beyond those shipped.
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: greeting
spec:
  sync:
    mode: revert
  parameters:
    - name: message
      description: What the ConfigMap says.
      type: string
      value: Hello
  gotemplate: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .instance.name | quote }}
    data:
      message: {{ .parameters.message | quote }}
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: welcome
spec:
  templateRef:
    name: greeting
  parameters:
    - name: message
      value: Welcome aboard
---
# The Template serves only its own namespace until it is given targetNamespaces, so label that one.
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstanceSet
metadata:
  name: notice
spec:
  templateRef:
    name: greeting
  namespaceSelector:
    matchLabels:
      example.com/greeting: "true"
  parameters:
    - name: message
      value: Hello from the platform team
