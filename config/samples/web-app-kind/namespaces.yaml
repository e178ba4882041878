apiVersion: v1
kind: Namespace
metadata:
  name: web-platform
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-web
  labels:
    example.com/web: "true"
