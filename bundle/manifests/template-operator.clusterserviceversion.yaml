apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "templates.v2.stakater.com/v2alpha1",
          "kind": "Template",
          "metadata": {
            "name": "greeting"
          },
          "spec": {
            "gotemplate": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .instance.name | quote }}\ndata:\n  message: {{ .parameters.message | quote }}\n",
            "parameters": [
              {
                "description": "What the ConfigMap says.",
                "name": "message",
                "type": "string",
                "value": "Hello"
              }
            ],
            "sync": {
              "mode": "revert"
            }
          }
        },
        {
          "apiVersion": "templates.v2.stakater.com/v2alpha1",
          "kind": "TemplateInstance",
          "metadata": {
            "name": "welcome"
          },
          "spec": {
            "parameters": [
              {
                "name": "message",
                "value": "Welcome aboard"
              }
            ],
            "templateRef": {
              "name": "greeting"
            }
          }
        },
        {
          "apiVersion": "templates.v2.stakater.com/v2alpha1",
          "kind": "TemplateInstanceSet",
          "metadata": {
            "name": "notice"
          },
          "spec": {
            "namespaceSelector": {
              "matchLabels": {
                "example.com/greeting": "true"
              }
            },
            "parameters": [
              {
                "name": "message",
                "value": "Hello from the platform team"
              }
            ],
            "templateRef": {
              "name": "greeting"
            }
          }
        }
      ]
    capabilities: Basic Install
    categories: Developer Tools, Integration & Delivery
    containerImage: registry.example.com/template-operator:0.1.0
    description: Publish a Go template or a Helm chart once, and let tenants stamp
      it into their namespaces.
    features.operators.openshift.io/cnf: "false"
    features.operators.openshift.io/cni: "false"
    features.operators.openshift.io/csi: "false"
    features.operators.openshift.io/disconnected: "false"
    features.operators.openshift.io/fips-compliant: "false"
    features.operators.openshift.io/proxy-aware: "true"
    features.operators.openshift.io/tls-profiles: "false"
    features.operators.openshift.io/token-auth-aws: "false"
    features.operators.openshift.io/token-auth-azure: "false"
    features.operators.openshift.io/token-auth-gcp: "false"
    operatorframework.io/suggested-namespace: template-operator-system
    operators.operatorframework.io/builder: operator-sdk-v1.42.0
    operators.operatorframework.io/project_layout: go.kubebuilder.io/v4
    repository: https://github.com/templateoperator/template-operator
    support: The Template Operator project
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  name: template-operator.v0.1.0
spec:
  apiservicedefinitions: {}
  customresourcedefinitions:
    owned:
    - description: Renders a Template with your parameters, and owns the objects that
        result.
      displayName: Template Instance
      kind: TemplateInstance
      name: templateinstances.templates.v2.stakater.com
      resources:
      - kind: ConfigMap
        name: ""
        version: v1
      - kind: CronJob
        name: ""
        version: v1
      - kind: Deployment
        name: ""
        version: v1
      - kind: Event
        name: ""
        version: v1
      - kind: HorizontalPodAutoscaler
        name: ""
        version: v2
      - kind: Job
        name: ""
        version: v1
      - kind: PodDisruptionBudget
        name: ""
        version: v1
      - kind: Secret
        name: ""
        version: v1
      - kind: Service
        name: ""
        version: v1
      - kind: ServiceAccount
        name: ""
        version: v1
      - kind: StatefulSet
        name: ""
        version: v1
      specDescriptors:
      - displayName: Template
        path: templateRef
      - displayName: Name
        path: templateRef.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: templateRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Version to stay on
        path: templateRef.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Parameters
        path: parameters
      - displayName: Name
        path: parameters[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Value
        path: parameters[0].value
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Value from the cluster
        path: parameters[0].valueFrom
      - displayName: Secret
        path: parameters[0].valueFrom.secretKeyRef
      - displayName: Name
        path: parameters[0].valueFrom.secretKeyRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
      - displayName: Key
        path: parameters[0].valueFrom.secretKeyRef.key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: parameters[0].valueFrom.secretKeyRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: ConfigMap
        path: parameters[0].valueFrom.configMapKeyRef
      - displayName: Name
        path: parameters[0].valueFrom.configMapKeyRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:ConfigMap
      - displayName: Key
        path: parameters[0].valueFrom.configMapKeyRef.key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: parameters[0].valueFrom.configMapKeyRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Field of any object
        path: parameters[0].valueFrom.objectFieldRef
      - displayName: API version
        path: parameters[0].valueFrom.objectFieldRef.apiVersion
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Kind
        path: parameters[0].valueFrom.objectFieldRef.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Name
        path: parameters[0].valueFrom.objectFieldRef.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: parameters[0].valueFrom.objectFieldRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespaces by label
        path: parameters[0].valueFrom.objectFieldRef.namespaceSelector
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
      - displayName: Objects by label
        path: parameters[0].valueFrom.objectFieldRef.labelSelector
        x-descriptors:
        - 'urn:alm:descriptor:com.tectonic.ui:selector:'
      - displayName: JSONPath
        path: parameters[0].valueFrom.objectFieldRef.jsonPath
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Value if the source is missing
        path: parameters[0].defaultValue
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Service account
        path: serviceAccountRef
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Name
        path: serviceAccountRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:ServiceAccount
      - displayName: Instances to wait for
        path: dependsOn
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Name
        path: dependsOn[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Suspend
        path: suspend
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
        - urn:alm:descriptor:com.tectonic.ui:advanced
      statusDescriptors:
      - displayName: Phase
        path: phase
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - displayName: Template
        path: resolvedTemplateRef.name
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Template namespace
        path: resolvedTemplateRef.namespace
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Template generation
        path: resolvedTemplateRef.generation
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Revision
        path: revision.name
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Version
        path: revision.version
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Template of the revision
        path: revision.template
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Standing in the rollout
        path: revision.state
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: On this revision since
        path: revision.since
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Last healthy revision
        path: revision.previous
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Outputs
        path: outputs
      - displayName: Outputs changed
        path: outputsObservedAt
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Declared status
        path: fields
      - displayName: Parameters
        path: resolvedParameters
      - displayName: Matched namespaces
        path: matchedNamespaces
      - displayName: Number of objects
        path: renderedCount
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Objects
        path: renderedResources
      - displayName: Chart hooks
        path: hooks
      - displayName: First applied
        path: firstAppliedAt
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Observed generation
        path: observedGeneration
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Tracked kinds
        path: trackedGVKs
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Applied digest
        path: appliedDigest
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Inputs digest
        path: inputsDigest
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Regenerate digest
        path: regenerateDigest
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Finished Jobs
        path: finishedJobs
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Failed Jobs
        path: failedJobs
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Objects before pruning
        path: pruneBase
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      version: v2alpha1
    - description: Keeps an instance of a Template in every namespace that it selects.
        Only a publisher may write one.
      displayName: Template Instance Set
      kind: TemplateInstanceSet
      name: templateinstancesets.templates.v2.stakater.com
      resources:
      - kind: TemplateInstance
        name: ""
        version: v2alpha1
      specDescriptors:
      - displayName: Template
        path: templateRef
      - displayName: Name
        path: templateRef.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: templateRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Version to stay on
        path: templateRef.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespaces
        path: namespaceSelector
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
      - displayName: Parameters
        path: parameters
      - displayName: Name
        path: parameters[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Value
        path: parameters[0].value
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Overrides
        path: overrides
      - displayName: Namespaces by name
        path: overrides[0].namespaces
      - displayName: Namespaces by label
        path: overrides[0].namespaceSelector
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
      - displayName: Parameters
        path: overrides[0].parameters
      - displayName: Name
        path: overrides[0].parameters[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Value
        path: overrides[0].parameters[0].value
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Prune limit
        path: prune
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Largest percentage to delete
        path: prune.maxPercent
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      statusDescriptors:
      - displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - displayName: Namespaces
        path: instances.total
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Updated
        path: instances.updated
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Ready
        path: instances.ready
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Healthy
        path: instances.healthy
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Failed
        path: instances.failed
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: First failures
        path: failures
      - displayName: Revision
        path: rollout.revision
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Last complete revision
        path: rollout.completeRevision
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Observed generation
        path: observedGeneration
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Values of each revision
        path: revisions
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Instances before pruning
        path: pruneBase
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      version: v2alpha1
    - description: A set of objects, as a Go template or a Helm chart, that tenants
        can stamp into their namespaces.
      displayName: Template
      kind: Template
      name: templates.templates.v2.stakater.com
      resources:
      - kind: TemplateInstance
        name: ""
        version: v2alpha1
      specDescriptors:
      - displayName: Parameters
        path: parameters
      - displayName: Name
        path: parameters[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Description
        path: parameters[0].description
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Type
        path: parameters[0].type
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:string
        - urn:alm:descriptor:com.tectonic.ui:select:number
        - urn:alm:descriptor:com.tectonic.ui:select:bool
        - urn:alm:descriptor:com.tectonic.ui:select:array
        - urn:alm:descriptor:com.tectonic.ui:select:object
      - displayName: Default
        path: parameters[0].value
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Default from this namespace
        path: parameters[0].valueFrom
      - displayName: Secret
        path: parameters[0].valueFrom.secretKeyRef
      - displayName: Name
        path: parameters[0].valueFrom.secretKeyRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
      - displayName: Key
        path: parameters[0].valueFrom.secretKeyRef.key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: parameters[0].valueFrom.secretKeyRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: ConfigMap
        path: parameters[0].valueFrom.configMapKeyRef
      - displayName: Name
        path: parameters[0].valueFrom.configMapKeyRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:ConfigMap
      - displayName: Key
        path: parameters[0].valueFrom.configMapKeyRef.key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: parameters[0].valueFrom.configMapKeyRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Field of any object
        path: parameters[0].valueFrom.objectFieldRef
      - displayName: API version
        path: parameters[0].valueFrom.objectFieldRef.apiVersion
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Kind
        path: parameters[0].valueFrom.objectFieldRef.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Name
        path: parameters[0].valueFrom.objectFieldRef.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: parameters[0].valueFrom.objectFieldRef.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Namespaces by label
        path: parameters[0].valueFrom.objectFieldRef.namespaceSelector
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
        - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
      - displayName: Objects by label
        path: parameters[0].valueFrom.objectFieldRef.labelSelector
        x-descriptors:
        - 'urn:alm:descriptor:com.tectonic.ui:selector:'
      - displayName: JSONPath
        path: parameters[0].valueFrom.objectFieldRef.jsonPath
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Required
        path: parameters[0].required
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Allowed values
        path: parameters[0].enum
      - displayName: Value
        path: parameters[0].enum[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Pattern
        path: parameters[0].pattern
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Schema
        path: parameters[0].schema
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Former names
        path: parameters[0].aliases
      - displayName: Deprecation message
        path: parameters[0].deprecated
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Fixed at the default
        path: parameters[0].disableOverride
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Show in status
        path: parameters[0].exposeInStatus
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Allow raw YAML
        path: parameters[0].raw
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Description
        path: description
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Version
        path: version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Retired versions
        path: retiredVersions
      - displayName: Revisions to keep
        path: revisionHistoryLimit
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - displayName: Sync
        path: sync
      - displayName: Mode
        path: sync.mode
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:off
        - urn:alm:descriptor:com.tectonic.ui:select:revert
        - urn:alm:descriptor:com.tectonic.ui:select:strict
      - displayName: Ignored fields
        path: sync.ignoreFields
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:fieldDependency:sync.mode:revert
      - displayName: Target namespaces
        path: targetNamespaces
      - displayName: By label
        path: targetNamespaces.selector
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
      - displayName: By name
        path: targetNamespaces.explicit
      - displayName: Allow
        path: targetNamespaces.explicit.allow
      - displayName: Namespaces
        path: targetNamespaces.explicit.allow.literal
      - displayName: Deny
        path: targetNamespaces.explicit.deny
      - displayName: Namespaces
        path: targetNamespaces.explicit.deny.literal
      - displayName: Who may make instances
        path: instantiableBy
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Anyone
        - urn:alm:descriptor:com.tectonic.ui:select:Sets
        - urn:alm:descriptor:com.tectonic.ui:select:Kind
      - displayName: Publish as a kind
        path: api
      - displayName: API group
        path: api.group
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Kind
        path: api.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Plural
        path: api.plural
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: API version
        path: api.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Columns
        path: api.columns
      - displayName: Heading
        path: api.columns[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Status field
        path: api.columns[0].field
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Apply as
        path: applyAs
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Operator
        - urn:alm:descriptor:com.tectonic.ui:select:InstanceServiceAccount
      - displayName: Helm chart
        path: helm
      - displayName: Chart
        path: helm.chart
      - displayName: Repository
        path: helm.chart.repository
      - displayName: URL
        path: helm.chart.repository.url
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Chart name
        path: helm.chart.repository.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Chart version
        path: helm.chart.repository.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Chart digest
        path: helm.chart.repository.digest
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Credentials
        path: helm.chart.repository.auth
      - displayName: Secret
        path: helm.chart.repository.auth.secretRef
      - displayName: Name
        path: helm.chart.repository.auth.secretRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
      - displayName: Registry without TLS
        path: helm.chart.repository.plainHTTP
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Release name
        path: helm.releaseName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Helm version
        path: helm.version
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:v3
        - urn:alm:descriptor:com.tectonic.ui:select:v4
      - displayName: Hooks
        path: helm.hooks
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Run
        - urn:alm:descriptor:com.tectonic.ui:select:Skip
      - description: Edit this in the YAML view, since a form has no field for several
          lines.
        displayName: Values template
        path: helm.valuesTemplate
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Patches
        path: helm.patches
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Objects to change
        path: helm.patches[0].target
      - displayName: API group
        path: helm.patches[0].target.group
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Kind
        path: helm.patches[0].target.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Name
        path: helm.patches[0].target.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Objects by label
        path: helm.patches[0].target.labelSelector
        x-descriptors:
        - 'urn:alm:descriptor:com.tectonic.ui:selector:'
      - description: Edit this in the YAML view, since a form has no field for several
          lines.
        displayName: Patch
        path: helm.patches[0].patch
      - displayName: Fields to remove
        path: helm.patches[0].remove
      - displayName: Field
        path: helm.patches[0].remove[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Leave the objects out
        path: helm.patches[0].drop
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: May match nothing
        path: helm.patches[0].optional
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Take over a Helm release
        path: helm.takeOver
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - description: Edit this in the YAML view, since a form has no field for several
          lines.
        displayName: Go template
        path: gotemplate
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Adopt existing objects
        path: adopt
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Staged rollout
        path: rollout
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Most instances unavailable
        path: rollout.maxUnavailable
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Seconds to stay ready
        path: rollout.minReadySeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - displayName: Deadline in seconds
        path: rollout.progressDeadlineSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - displayName: Waves
        path: rollout.waves
      - displayName: Namespaces
        path: rollout.waves[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
      - displayName: Paused
        path: rollout.paused
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Prune limit
        path: prune
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Largest percentage to delete
        path: prune.maxPercent
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - displayName: Health rules
        path: health
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: API group
        path: health[0].group
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Kind
        path: health[0].kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Name
        path: health[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Healthy when
        path: health[0].healthy
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Degraded when
        path: health[0].degraded
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Message
        path: health[0].message
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Outputs
        path: outputs
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Name
        path: outputs[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: From one object
        path: outputs[0].from
      - displayName: API version
        path: outputs[0].from.apiVersion
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Kind
        path: outputs[0].from.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Name
        path: outputs[0].from.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: outputs[0].from.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: From every object of a kind
        path: outputs[0].fromAll
      - displayName: API version
        path: outputs[0].fromAll.apiVersion
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Kind
        path: outputs[0].fromAll.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Namespace
        path: outputs[0].fromAll.namespace
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: For each item of
        path: outputs[0].forEach
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Key
        path: outputs[0].keyTemplate
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Fields
        path: outputs[0].fields
      - displayName: Name
        path: outputs[0].fields[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: JSONPath
        path: outputs[0].fields[0].jsonPath
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Declared status
        path: status
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - displayName: Included file
        path: status.include
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:hidden
      - displayName: Included ConfigMap
        path: status.includeFrom
      - displayName: Name
        path: status.includeFrom.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:ConfigMap
      - displayName: Key
        path: status.includeFrom.key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Fields
        path: status.fields
      - displayName: Path
        path: status.fields[0].path
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Value
        path: status.fields[0].value
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Type
        path: status.fields[0].type
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:string
        - urn:alm:descriptor:com.tectonic.ui:select:int
        - urn:alm:descriptor:com.tectonic.ui:select:float
        - urn:alm:descriptor:com.tectonic.ui:select:bool
      - displayName: When all hold
        path: status.fields[0].when
      - displayName: Field
        path: status.fields[0].when[0].field
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Equals
        path: status.fields[0].when[0].equals
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Does not equal
        path: status.fields[0].when[0].notEquals
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Contains
        path: status.fields[0].when[0].contains
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Does not contain
        path: status.fields[0].when[0].notContains
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Starts with
        path: status.fields[0].when[0].prefix
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Ends with
        path: status.fields[0].when[0].suffix
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Matches
        path: status.fields[0].when[0].regex
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Exists
        path: status.fields[0].when[0].exists
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Does not exist
        path: status.fields[0].when[0].notExists
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Is one of
        path: status.fields[0].when[0].in
      - displayName: Value
        path: status.fields[0].when[0].in[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Is none of
        path: status.fields[0].when[0].notIn
      - displayName: Value
        path: status.fields[0].when[0].notIn[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Above
        path: status.fields[0].when[0].greaterThan
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: At least
        path: status.fields[0].when[0].greaterThanOrEqual
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Below
        path: status.fields[0].when[0].lessThan
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: At most
        path: status.fields[0].when[0].lessThanOrEqual
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: When any holds
        path: status.fields[0].or
      - displayName: Field
        path: status.fields[0].or[0].field
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Equals
        path: status.fields[0].or[0].equals
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Does not equal
        path: status.fields[0].or[0].notEquals
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Contains
        path: status.fields[0].or[0].contains
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Does not contain
        path: status.fields[0].or[0].notContains
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Starts with
        path: status.fields[0].or[0].prefix
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Ends with
        path: status.fields[0].or[0].suffix
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Matches
        path: status.fields[0].or[0].regex
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Exists
        path: status.fields[0].or[0].exists
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Does not exist
        path: status.fields[0].or[0].notExists
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Is one of
        path: status.fields[0].or[0].in
      - displayName: Value
        path: status.fields[0].or[0].in[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Is none of
        path: status.fields[0].or[0].notIn
      - displayName: Value
        path: status.fields[0].or[0].notIn[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Above
        path: status.fields[0].or[0].greaterThan
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: At least
        path: status.fields[0].or[0].greaterThanOrEqual
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Below
        path: status.fields[0].or[0].lessThan
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: At most
        path: status.fields[0].or[0].lessThanOrEqual
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: External checks
        path: status.external
      - displayName: Name
        path: status.external[0].name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: URL
        path: status.external[0].url
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Interval
        path: status.external[0].interval
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Timeout
        path: status.external[0].timeout
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: When all hold
        path: status.external[0].when
      - displayName: Field
        path: status.external[0].when[0].field
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Equals
        path: status.external[0].when[0].equals
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Does not equal
        path: status.external[0].when[0].notEquals
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Contains
        path: status.external[0].when[0].contains
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Does not contain
        path: status.external[0].when[0].notContains
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Starts with
        path: status.external[0].when[0].prefix
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Ends with
        path: status.external[0].when[0].suffix
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Matches
        path: status.external[0].when[0].regex
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Exists
        path: status.external[0].when[0].exists
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Does not exist
        path: status.external[0].when[0].notExists
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - displayName: Is one of
        path: status.external[0].when[0].in
      - displayName: Value
        path: status.external[0].when[0].in[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Is none of
        path: status.external[0].when[0].notIn
      - displayName: Value
        path: status.external[0].when[0].notIn[0]
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Above
        path: status.external[0].when[0].greaterThan
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: At least
        path: status.external[0].when[0].greaterThanOrEqual
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: Below
        path: status.external[0].when[0].lessThan
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - displayName: At most
        path: status.external[0].when[0].lessThanOrEqual
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      statusDescriptors:
      - displayName: Phase
        path: phase
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - displayName: Instances
        path: instances.total
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Updated
        path: instances.updated
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Ready
        path: instances.ready
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Healthy
        path: instances.healthy
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Failed
        path: instances.failed
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Frozen on an older generation
        path: instances.frozenBehind
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Pinned to a version
        path: instances.pinned
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Versions
        path: versions
      - displayName: History
        path: history
      - displayName: Revision
        path: rollout.revision
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Last complete revision
        path: rollout.completeRevision
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Chart version
        path: chart.version
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Chart digest
        path: chart.digest
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Chart source
        path: chart.source
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Chart revision
        path: chart.revision
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Last refresh
        path: chart.refresh
        x-descriptors:
        - urn:alm:descriptor:text
      - displayName: Observed generation
        path: observedGeneration
        x-descriptors:
        - urn:alm:descriptor:text
      version: v2alpha1
  description: |
    A platform team publishes a **Template**: a Go template or a Helm chart, with typed parameters.
    Tenants create a **TemplateInstance** of it, and the operator renders, applies and later removes
    the objects. It can repair edits to them, or refuse those edits.

    A **TemplateInstanceSet** puts an instance in every namespace that has a label, and tenants cannot
    undo it. Use one for guard rails such as quotas and network policies, or to spread a pull Secret.

    A Template can also publish **a kind of its own**, such as WebApp, with a schema made from its
    parameters. You grant the operator the rights for each such kind.

    This is an independent implementation of the `templates.v2.stakater.com` API. Do not install it
    beside another operator for that API.

    ### Rights

    The operator can manage everyday namespaced kinds, Secrets among them, in every namespace. A
    webhook checks the author of each Template, instance and set, so that nobody gains a right through it.
    For strict Templates and for sets, the operator keeps a second ValidatingWebhookConfiguration.

    To let it manage more kinds, bind the ClusterRole `template-operator-extensions` to its
    ServiceAccount, and label your own ClusterRoles `templates.v2.stakater.com/aggregate-to-operator=true`.

    ### Before you uninstall

    Rendered objects carry a finalizer. First delete the sets and then the instances or, to keep their
    objects, run `kubectl template release` once the operator is gone.
  displayName: Template Operator
  icon:
  - base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+PHJlY3Qgd2lkdGg9IjY0IiBoZWlnaHQ9IjY0IiByeD0iMTIiIGZpbGw9IiMxNzUwNWUiLz48cmVjdCB4PSIyMiIgeT0iOSIgd2lkdGg9IjIwIiBoZWlnaHQ9IjE4IiByeD0iMyIgZmlsbD0ibm9uZSIgc3Ryb2tlPSIjZmZmIiBzdHJva2Utd2lkdGg9IjIuNSIgc3Ryb2tlLWRhc2hhcnJheT0iNSAzIi8+PHBhdGggZD0iTTMyIDI4djEzTTE1IDQxdi03aDM0djciIGZpbGw9Im5vbmUiIHN0cm9rZT0iI2ZmZiIgc3Ryb2tlLXdpZHRoPSIyLjUiLz48cGF0aCBkPSJNOCA0MWgxNHYxNEg4ek0yNSA0MWgxNHYxNEgyNXpNNDIgNDFoMTR2MTRINDJ6IiBmaWxsPSIjZjZiNzNjIi8+PC9zdmc+
    mediatype: image/svg+xml
  install:
    spec:
      clusterPermissions:
      - rules:
        - apiGroups:
          - templates.v2.stakater.com
          resources:
          - templates
          - templateinstancesets
          verbs:
          - get
          - list
          - watch
          - patch
        - apiGroups:
          - templates.v2.stakater.com
          resources:
          - templateinstances
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - templates.v2.stakater.com
          resources:
          - templates/status
          - templateinstances/status
          - templateinstancesets/status
          verbs:
          - patch
          - update
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - storage.k8s.io
          resources:
          - storageclasses
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - apiextensions.k8s.io
          resources:
          - customresourcedefinitions
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - apiregistration.k8s.io
          resources:
          - apiservices
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - admissionregistration.k8s.io
          resources:
          - validatingwebhookconfigurations
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - admissionregistration.k8s.io
          resourceNames:
          - template-operator
          - template-operator-strict
          resources:
          - validatingwebhookconfigurations
          verbs:
          - create
          - patch
          - delete
        - apiGroups:
          - events.k8s.io
          resources:
          - events
          verbs:
          - create
        - apiGroups:
          - authentication.k8s.io
          resources:
          - tokenreviews
          verbs:
          - create
        - apiGroups:
          - authorization.k8s.io
          resources:
          - subjectaccessreviews
          verbs:
          - create
        - apiGroups:
          - ""
          resources:
          - configmaps
          - limitranges
          - persistentvolumeclaims
          - pods
          - resourcequotas
          - secrets
          - serviceaccounts
          - services
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - apps
          resources:
          - daemonsets
          - deployments
          - replicasets
          - statefulsets
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - batch
          resources:
          - cronjobs
          - jobs
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - networking.k8s.io
          resources:
          - ingresses
          - networkpolicies
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - policy
          resources:
          - poddisruptionbudgets
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - autoscaling
          resources:
          - horizontalpodautoscalers
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - rbac.authorization.k8s.io
          resources:
          - rolebindings
          - roles
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - templates.stakater.com
          resources:
          - clustertemplateinstances
          - templateinstances
          - templates
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - templates.stakater.com
          resources:
          - clustertemplateinstances/status
          - templateinstances/status
          verbs:
          - patch
        - apiGroups:
          - templates.stakater.com
          resources:
          - clustertemplateinstances/finalizers
          - templateinstances/finalizers
          - templates/finalizers
          verbs:
          - update
        serviceAccountName: template-operator
      deployments:
      - label:
          app.kubernetes.io/name: template-operator
        name: template-operator
        spec:
          replicas: 2
          selector:
            matchLabels:
              app.kubernetes.io/name: template-operator
          strategy:
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
            type: RollingUpdate
          template:
            metadata:
              labels:
                app.kubernetes.io/name: template-operator
            spec:
              containers:
              - args:
                - manager
                - --leader-elect
                - --metrics-bind-address=:8443
                env:
                - name: RELATED_IMAGE_MANAGER
                  value: registry.example.com/template-operator:0.1.0
                image: registry.example.com/template-operator:0.1.0
                lifecycle:
                  preStop:
                    sleep:
                      seconds: 5
                livenessProbe:
                  httpGet:
                    path: /healthz
                    port: probes
                  periodSeconds: 20
                  timeoutSeconds: 5
                name: manager
                ports:
                - containerPort: 9443
                  name: webhooks
                - containerPort: 8443
                  name: metrics
                - containerPort: 8081
                  name: probes
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: probes
                  periodSeconds: 5
                  timeoutSeconds: 5
                resources:
                  limits:
                    memory: 4Gi
                  requests:
                    cpu: 100m
                    memory: 256Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                startupProbe:
                  failureThreshold: 150
                  httpGet:
                    path: /healthz
                    port: probes
                  periodSeconds: 2
                terminationMessagePolicy: FallbackToLogsOnError
              enableServiceLinks: false
              nodeSelector:
                kubernetes.io/os: linux
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: template-operator
              topologySpreadConstraints:
              - labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: template-operator
                maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
      permissions:
      - rules:
        - apiGroups:
          - coordination.k8s.io
          resources:
          - leases
          verbs:
          - get
          - create
          - update
        - apiGroups:
          - ""
          resources:
          - events
          verbs:
          - create
          - patch
        serviceAccountName: template-operator
    strategy: deployment
  installModes:
  - supported: true
    type: AllNamespaces
  - supported: false
    type: MultiNamespace
  - supported: false
    type: OwnNamespace
  - supported: false
    type: SingleNamespace
  keywords:
  - templates
  - helm
  - multi-tenancy
  - drift
  links:
  - name: Source code
    url: https://github.com/templateoperator/template-operator
  - name: Documentation
    url: https://github.com/templateoperator/template-operator/tree/main/docs
  maintainers:
  - email: template-operator@example.com
    name: The Template Operator project
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: The Template Operator project
  relatedImages:
  - image: registry.example.com/template-operator:0.1.0
    name: manager
  version: 0.1.0
  webhookdefinitions:
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: template-operator
    failurePolicy: Fail
    generateName: authors.templates.v2.stakater.com
    rules:
    - apiGroups:
      - templates.v2.stakater.com
      apiVersions:
      - v2alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - templates
      - templateinstances
      - templateinstancesets
    sideEffects: None
    targetPort: 9443
    timeoutSeconds: 10
    type: ValidatingAdmissionWebhook
    webhookPath: /validate-authors
