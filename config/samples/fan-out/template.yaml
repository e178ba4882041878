apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata:
  name: pull-secret
  namespace: fleet
spec:
  # Whoever can make an instance gets the login, so only a set may.
  instantiableBy: Sets
  targetNamespaces:
    selector: {}
  sync:
    mode: strict
  parameters:
    - name: login
      disableOverride: true
      valueFrom:
        secretKeyRef:
          name: registry
          key: .dockerconfigjson
  gotemplate: |
    apiVersion: v1
    kind: Secret
    metadata:
      name: registry
    type: kubernetes.io/dockerconfigjson
    data:
      .dockerconfigjson: {{ b64enc .parameters.login }}
