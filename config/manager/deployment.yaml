apiVersion: apps/v1
kind: Deployment
metadata:
  name: template-operator
  namespace: template-operator-system
  labels:
    app.kubernetes.io/name: template-operator
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: template-operator
  # The webhooks fail closed, so a replica goes only once its successor is ready.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: template-operator
    spec:
      serviceAccountName: template-operator
      # A link to the webhook Service would set TEMPLATE_OPERATOR_WEBHOOK_PORT, which is also a flag.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: template-operator
      # No runAsUser: the image has a numeric one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          # The Makefile puts IMAGE in place of this.
          image: registry.example.com/template-operator:latest
          # An argument beats the environment, which is all that a Subscription can set. Keep these few.
          args: [manager, --leader-elect, "--metrics-bind-address=:8443"]
          ports:
            - {name: webhooks, containerPort: 9443}
            - {name: metrics, containerPort: 8443}
            - {name: probes, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          # Keeps answering until the API server has learnt that this replica is going.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # Four render workers of 512Mi, 64Mi of stacks for each, twice 512Mi for large renders, and 768Mi for the rest.
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
