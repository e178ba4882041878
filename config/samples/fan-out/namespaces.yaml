apiVersion: v1
kind: Namespace
metadata:
  name: fleet
---
apiVersion: v1
kind: Namespace
metadata:
  name: search
  labels:
    example.com/pull-secret: "true"
---
apiVersion: v1
kind: Namespace
metadata:
  name: billing
  labels:
    example.com/pull-secret: "true"
