# A database from a chart, and an app that waits for it and migrates its schema before each new version starts.
# Set the chart in template.yaml to one of your own. Extra RBAC: none.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - template.yaml
  - instance.yaml
