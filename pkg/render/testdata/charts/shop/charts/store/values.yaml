size: 1Gi
class: standard
global:
  region: overridden
  disk: ssd
