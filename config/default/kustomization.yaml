# install.yaml. It holds no CRD, so that deleting it deletes no Template or instance.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../rbac
  - ../manager
  - ../webhook
