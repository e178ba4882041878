# Needs the Prometheus operator. Under OLM, set namespace to that of the Subscription.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: template-operator-system
resources:
  - scraper.yaml
  - service_monitor.yaml
  - ../../prometheus
