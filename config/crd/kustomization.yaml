apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/templates.v2.stakater.com_templateinstances.yaml
  - bases/templates.v2.stakater.com_templateinstancesets.yaml
  - bases/templates.v2.stakater.com_templates.yaml
