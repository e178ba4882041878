# A web app that is published as the kind WebApp. Once the Template has APIPublished, apply webapp.yaml.
# Extra RBAC: rbac.yaml, for that kind and its CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rbac.yaml
  - tenant-binding.yaml
  - template.yaml
