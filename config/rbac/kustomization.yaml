apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - catalog_reader_role.yaml
  - extensions_role.yaml
  - leader_election_role.yaml
  - manager_role.yaml
  - metrics_reader_role.yaml
  - publisher_role.yaml
  - renderer_role.yaml
  - service_account.yaml
  - tenant_roles.yaml
  - v1alpha1_role.yaml
