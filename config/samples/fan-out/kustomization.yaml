# Every namespace with the label example.com/baseline=true gets an instance of a baseline, and loses
# it with the label. Each child has its own status, so one that fails holds up no other.
# Extra RBAC: none.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - template.yaml
  - instance.yaml
