# What `make bundle` gives to operator-sdk.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/template-operator.clusterserviceversion.yaml
  - examples.yaml
  - ../crd
  - ../default
  - ../scorecard
patches:
  # operator-sdk would copy the bound role's rules into the CSV, and lose the aggregation. A bundle
  # cannot hold the binding as it is either, since the installer chooses the account's namespace.
  - patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: template-operator-extensions
  # OLM leaves the bundle's ClusterRoles behind, and its own label on them changes with each version.
  - target: {kind: ClusterRole}
    patch: |
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata:
        name: any
        labels: {app.kubernetes.io/name: template-operator}
  # operator-sdk fills relatedImages from variables with this prefix.
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - name: RELATED_IMAGE_MANAGER
            value: registry.example.com/template-operator:latest
