# One instance for each team gives it a namespace, a quota, network isolation and access.
# Extra RBAC: the onboarding overlay, for the Namespace and for binding a built-in role.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../overlays/onboarding
  - namespaces.yaml
  - template.yaml
  - instance.yaml
