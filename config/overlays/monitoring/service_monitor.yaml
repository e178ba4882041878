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
      # OpenShift's user-workload monitoring rejects a ServiceMonitor that names a file, as bearerTokenFile does.
      authorization:
        credentials: {name: template-operator-scraper, key: token}
      # Each replica signs its own certificate for metrics when it starts.
      tlsConfig:
        insecureSkipVerify: true
