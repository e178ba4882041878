# For a manager that runs in the cluster. It fills in caBundle itself, unless an annotation asks a CA injector to.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: template-operator
webhooks:
  - name: authors.templates.v2.stakater.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: template-operator-system
        name: template-operator-webhook
        path: /validate-authors
    rules:
      - apiGroups: [templates.v2.stakater.com]
        apiVersions: [v2alpha1]
        resources: [templates, templateinstances, templateinstancesets]
        operations: [CREATE, UPDATE]
    # Labels, annotations and finalizers stay editable while the operator is down.
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
---
apiVersion: v1
kind: Service
metadata:
  name: template-operator-webhook
  namespace: template-operator-system
spec:
  selector:
    app.kubernetes.io/name: template-operator
  ports:
    - port: 443
      targetPort: 9443
