apiVersion: platform.example.com/v1
kind: WebApp
metadata:
  name: shop
  namespace: team-web
spec:
  image: nginxinc/nginx-unprivileged:1.28
  replicas: 3
