apiVersion: v1
kind: Namespace
metadata:
  name: charts
---
apiVersion: v1
kind: Namespace
metadata:
  name: orders
