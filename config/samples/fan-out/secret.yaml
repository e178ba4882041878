# A placeholder. Keep the real login out of Git.
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: fleet
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "reader", "password": "change-me"}}}'
