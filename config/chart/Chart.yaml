apiVersion: v2
name: template-operator
description: Renders Go templates and Helm charts into Kubernetes objects, and keeps them in sync.
# hack/chart.sh puts VERSION in place of both.
version: 0.0.0
appVersion: 0.0.0
# The suffix admits versions such as v1.30.3-eks-a737599.
kubeVersion: ">=1.30.0-0"
