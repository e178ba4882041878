global:
  region: north
replicas: 1
maxBytes: 10000000
greeting: "Welcome to {{ .Release.Name }}"
resources:
  limits: {cpu: 1, memory: 1Gi}
hosts: [a.example.com]
tags:
  extras: false
orders:
  enabled: true
  size: 5Gi
