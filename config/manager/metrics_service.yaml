apiVersion: v1
kind: Service
metadata:
  name: template-operator-metrics
  namespace: template-operator-system
  labels:
    app.kubernetes.io/name: template-operator
spec:
  selector:
    app.kubernetes.io/name: template-operator
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
