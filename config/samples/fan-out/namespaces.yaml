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
    example.com/baseline: "true"
---
apiVersion: v1
kind: Namespace
metadata:
  name: billing
  labels:
    example.com/baseline: "true"
