apiVersion: v1
kind: Namespace
metadata:
  name: tenants
---
apiVersion: v1
kind: Namespace
metadata:
  name: storage
  labels:
    example.com/team: infrastructure
---
apiVersion: v1
kind: Namespace
metadata:
  name: analytics
  labels:
    example.com/team: data
    example.com/size: large
