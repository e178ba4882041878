# Shown beside the OpenShift console's YAML editor. They are not in the bundle, whose install would
# fail on a cluster that has no console.
apiVersion: console.openshift.io/v1
kind: ConsoleYAMLSample
metadata:
  name: template-operator-template
spec:
  targetResource:
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: Template
  title: A password that is generated once
  description: Gives each instance a Secret with a random password, which later renders keep.
  yaml: |
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: Template
    metadata:
      name: database-login
    spec:
      sync:
        mode: revert
      parameters:
        - name: user
          type: string
          value: app
      gotemplate: |
        apiVersion: v1
        kind: Secret
        metadata:
          name: {{ .instance.name | quote }}
        stringData:
          user: {{ .parameters.user | quote }}
          password: {{ remember "password" (randAlphaNum 24) | quote }}
---
apiVersion: console.openshift.io/v1
kind: ConsoleYAMLSample
metadata:
  name: template-operator-instance
spec:
  targetResource:
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: TemplateInstance
  title: A parameter from a ConfigMap
  description: Reads a parameter from the cluster, with a value to use while the ConfigMap is missing.
  yaml: |
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: TemplateInstance
    metadata:
      name: orders-login
    spec:
      templateRef:
        name: database-login
      parameters:
        - name: user
          valueFrom:
            configMapKeyRef:
              name: orders
              key: user
          defaultValue: orders
---
apiVersion: console.openshift.io/v1
kind: ConsoleYAMLSample
metadata:
  name: template-operator-set
spec:
  targetResource:
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: TemplateInstanceSet
  title: An instance in every namespace that has a label
  description: Gives one namespace another value. The Template's targetNamespaces must admit the selected namespaces.
  yaml: |
    apiVersion: templates.v2.stakater.com/v2alpha1
    kind: TemplateInstanceSet
    metadata:
      name: database-login
    spec:
      templateRef:
        name: database-login
      namespaceSelector:
        matchLabels:
          example.com/database: "true"
      overrides:
        - namespaces: [shop]
          parameters:
            - name: user
              value: shop
