apiVersion: v1
kind: ConfigMap
metadata:
  name: a-library-renders-nothing
