apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: db
  namespace: bookings
spec:
  templateRef:
    name: database
    namespace: app-templates
---
apiVersion: templates.v2.stakater.com/v2alpha1
kind: TemplateInstance
metadata:
  name: app
  namespace: bookings
spec:
  templateRef:
    name: app
    namespace: app-templates
  dependsOn:
    - name: db
  parameters:
    - name: databaseURL
      valueFrom:
        secretKeyRef: {name: db, key: url}
