# Every namespace with the label example.com/team gets guard rails that its users cannot undo: a quota,
# default requests and network isolation. template.yaml and set.yaml do that, whoever makes the namespace.
# The two team files are one way to make it: an instance gives a team a labelled namespace, and access to it.
# Extra RBAC: none for the guard rails. The team files need the onboarding overlay, for the Namespace and
# for binding a built-in role.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../overlays/onboarding
  - namespaces.yaml
  - template.yaml
  - set.yaml
  - team-template.yaml
  - team.yaml
