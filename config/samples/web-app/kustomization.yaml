# A web app, applied with the tenant's own ServiceAccount, that publishes its addresses as outputs.
# Extra RBAC: rbac.yaml, for that account and for impersonating it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rbac.yaml
  - template.yaml
  - instance.yaml
