# Installs the operator through OLM. `make publish` puts your registry and version in its copy of this file.
apiVersion: v1
kind: Namespace
metadata:
  name: template-operator-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# OLM runs a catalog as a ServiceAccount of the same name, which must not be the operator's.
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: template-operator-catalog
  namespace: template-operator-system
spec:
  displayName: Template Operator
  sourceType: grpc
  image: registry.example.com/template-operator-catalog:0.1.0
  grpcPodConfig:
    securityContextConfig: restricted
---
# With no target namespaces, the operator serves all of them.
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: template-operator
  namespace: template-operator-system
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: template-operator
  namespace: template-operator-system
spec:
  name: template-operator
  channel: stable
  source: template-operator-catalog
  sourceNamespace: template-operator-system
  # Any flag of the manager can be set here.
  config:
    env:
      - name: TEMPLATE_OPERATOR_WORKERS
        value: "10"
