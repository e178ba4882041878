# Tenants install a chart from a private repository without ever holding its credentials. Put your
# own chart in template.yaml, and create the Secret that it names:
#   kubectl -n charts create secret generic chart-login --from-literal=username=... --from-literal=password=...
# Extra RBAC: rbac.yaml, since this chart has a kind that the operator is not shipped with.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rbac.yaml
  - template.yaml
  - instance.yaml
