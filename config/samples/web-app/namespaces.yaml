apiVersion: v1
kind: Namespace
metadata:
  name: web-templates
---
apiVersion: v1
kind: Namespace
metadata:
  name: storefront
  labels:
    example.com/web: "true"
