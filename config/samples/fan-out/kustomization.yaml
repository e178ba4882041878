# Every namespace with the label example.com/pull-secret=true gets a copy of a pull Secret, and loses it
# with the label. The copies follow a rotation. Whoever can read Secrets in one of them can read the login.
# Extra RBAC: none.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - secret.yaml
  - template.yaml
  - set.yaml
