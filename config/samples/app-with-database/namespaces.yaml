apiVersion: v1
kind: Namespace
metadata:
  name: app-templates
---
apiVersion: v1
kind: Namespace
metadata:
  name: bookings
  labels:
    example.com/apps: "true"
