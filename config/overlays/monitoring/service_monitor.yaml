# Prometheus's ServiceAccount needs the ClusterRole template-operator-metrics-reader.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: template-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: template-operator
  endpoints:
    - port: metrics
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      # Each replica signs its own certificate for metrics when it starts.
      tlsConfig:
        insecureSkipVerify: true
