apiVersion: v1
kind: ConfigMap
metadata:
  name: texts
data:
  greeting: grüezi
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  password: correct-horse
