apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  labels:
    example.com/tenant: "true"
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
  labels:
    example.com/tenant: "true"
