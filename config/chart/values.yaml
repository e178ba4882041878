# The operator's image, with its tag or digest.
image: "registry.example.com/template-operator:latest"
imagePullPolicy: ""
# Such as [{name: registry-login}].
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 100m, memory: 256Mi}
  # Keep this at or above render-workers × (render-memory + 64Mi) + 2 × render-memory + 768Mi.
  limits: {memory: 4Gi}

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        app.kubernetes.io/name: template-operator
priorityClassName: ""

# The manager's flags, such as {workers: 20, trusted-namespaces: [platform, security]}.
flags: {}

# More RBAC rules for the operator, and so, in effect, for every publisher.
extraRules: []

# The overlays to install, such as {onboarding: true, monitoring: true}.
overlays: {}

# Whether to install the CRDs of templates.stakater.com/v1alpha1, and serve that API.
v1alpha1: false

# For a proxy or a CA bundle, for example.
env: []
volumes: []
volumeMounts: []
podAnnotations: {}
