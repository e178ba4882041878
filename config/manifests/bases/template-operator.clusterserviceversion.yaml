# The hand-kept part of the CSV. `make bundle` adds the Deployment, RBAC, webhook and examples.
# The order of the descriptors is the order of the console's form.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: template-operator.v0.0.0
  annotations:
    capabilities: Basic Install
    categories: Developer Tools, Integration & Delivery
    containerImage: registry.example.com/template-operator:latest
    description: Publish a Go template or a Helm chart once, and let tenants stamp it into their namespaces.
    repository: https://github.com/templateoperator/template-operator
    support: The Template Operator project
    operatorframework.io/suggested-namespace: template-operator-system
    features.operators.openshift.io/cnf: "false"
    features.operators.openshift.io/cni: "false"
    features.operators.openshift.io/csi: "false"
    # Mirroring needs the image to be named by its digest.
    features.operators.openshift.io/disconnected: "false"
    features.operators.openshift.io/fips-compliant: "false"
    # Charts are fetched through the proxy. External checks, which are meant for Services, go direct.
    features.operators.openshift.io/proxy-aware: "true"
    features.operators.openshift.io/tls-profiles: "false"
    features.operators.openshift.io/token-auth-aws: "false"
    features.operators.openshift.io/token-auth-azure: "false"
    features.operators.openshift.io/token-auth-gcp: "false"
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
spec:
  displayName: Template Operator
  version: 0.0.0
  maturity: alpha
  # The strict webhook relies on matchConditions, which are stable from this version on.
  minKubeVersion: 1.30.0
  provider:
    name: The Template Operator project
  # The validators insist on an address, and the project has none: replace this one before you submit the bundle.
  maintainers:
    - {name: The Template Operator project, email: template-operator@example.com}
  links:
    - {name: Source code, url: "https://github.com/templateoperator/template-operator"}
    - {name: Documentation, url: "https://github.com/templateoperator/template-operator/tree/main/docs"}
  keywords: [templates, helm, multi-tenancy, drift]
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
  icon:
    - mediatype: image/svg+xml
      base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+PHJlY3Qgd2lkdGg9IjY0IiBoZWlnaHQ9IjY0IiByeD0iMTIiIGZpbGw9IiMxNzUwNWUiLz48cmVjdCB4PSIyMiIgeT0iOSIgd2lkdGg9IjIwIiBoZWlnaHQ9IjE4IiByeD0iMyIgZmlsbD0ibm9uZSIgc3Ryb2tlPSIjZmZmIiBzdHJva2Utd2lkdGg9IjIuNSIgc3Ryb2tlLWRhc2hhcnJheT0iNSAzIi8+PHBhdGggZD0iTTMyIDI4djEzTTE1IDQxdi03aDM0djciIGZpbGw9Im5vbmUiIHN0cm9rZT0iI2ZmZiIgc3Ryb2tlLXdpZHRoPSIyLjUiLz48cGF0aCBkPSJNOCA0MWgxNHYxNEg4ek0yNSA0MWgxNHYxNEgyNXpNNDIgNDFoMTR2MTRINDJ6IiBmaWxsPSIjZjZiNzNjIi8+PC9zdmc+
  installModes:
    - {type: AllNamespaces, supported: true}
    - {type: MultiNamespace, supported: false}
    - {type: OwnNamespace, supported: false}
    - {type: SingleNamespace, supported: false}
  install:
    strategy: deployment
  customresourcedefinitions:
    owned:
      - name: templates.templates.v2.stakater.com
        kind: Template
        version: v2alpha1
        displayName: Template
        description: A set of objects, as a Go template or a Helm chart, that tenants can stamp into their namespaces.
        resources:
          - {kind: TemplateInstance, version: v2alpha1, name: ''}
        specDescriptors:
          - {path: parameters, displayName: Parameters}
          - path: parameters[0].name
            displayName: Name
            x-descriptors: &text
              - urn:alm:descriptor:com.tectonic.ui:text
          - {path: 'parameters[0].description', displayName: Description, x-descriptors: *text}
          - path: parameters[0].type
            displayName: Type
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:string
              - urn:alm:descriptor:com.tectonic.ui:select:number
              - urn:alm:descriptor:com.tectonic.ui:select:bool
              - urn:alm:descriptor:com.tectonic.ui:select:array
              - urn:alm:descriptor:com.tectonic.ui:select:object
          - {path: 'parameters[0].value', displayName: Default, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom', displayName: Default from this namespace}
          - {path: 'parameters[0].valueFrom.secretKeyRef', displayName: Secret}
          - path: parameters[0].valueFrom.secretKeyRef.name
            displayName: Name
            x-descriptors: &secret
              - urn:alm:descriptor:io.kubernetes:Secret
          - {path: 'parameters[0].valueFrom.secretKeyRef.key', displayName: Key, x-descriptors: *text}
          - path: parameters[0].valueFrom.secretKeyRef.namespace
            displayName: Namespace
            x-descriptors: &hidden
              - urn:alm:descriptor:com.tectonic.ui:hidden
          - {path: 'parameters[0].valueFrom.configMapKeyRef', displayName: ConfigMap}
          - path: parameters[0].valueFrom.configMapKeyRef.name
            displayName: Name
            x-descriptors: &configmap
              - urn:alm:descriptor:io.kubernetes:ConfigMap
          - {path: 'parameters[0].valueFrom.configMapKeyRef.key', displayName: Key, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.configMapKeyRef.namespace', displayName: Namespace, x-descriptors: *hidden}
          - {path: 'parameters[0].valueFrom.objectFieldRef', displayName: Field of any object}
          - {path: 'parameters[0].valueFrom.objectFieldRef.apiVersion', displayName: API version, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef.kind', displayName: Kind, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef.name', displayName: Name, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef.namespace', displayName: Namespace, x-descriptors: *hidden}
          - path: parameters[0].valueFrom.objectFieldRef.namespaceSelector
            displayName: Namespaces by label
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:hidden
              - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
          - path: parameters[0].valueFrom.objectFieldRef.labelSelector
            displayName: Objects by label
            x-descriptors:
              - 'urn:alm:descriptor:com.tectonic.ui:selector:'
          - {path: 'parameters[0].valueFrom.objectFieldRef.jsonPath', displayName: JSONPath, x-descriptors: *text}
          - path: parameters[0].required
            displayName: Required
            x-descriptors: &switch
              - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
          - {path: 'parameters[0].enum', displayName: Allowed values}
          - {path: 'parameters[0].enum[0]', displayName: Value, x-descriptors: *text}
          - {path: 'parameters[0].pattern', displayName: Pattern, x-descriptors: *text}
          - {path: 'parameters[0].schema', displayName: Schema, x-descriptors: *hidden}
          - {path: 'parameters[0].aliases', displayName: Former names}
          - {path: 'parameters[0].deprecated', displayName: Deprecation message, x-descriptors: *text}
          - {path: 'parameters[0].disableOverride', displayName: Fixed at the default, x-descriptors: *switch}
          - {path: 'parameters[0].exposeInStatus', displayName: Show in status, x-descriptors: *switch}
          - {path: 'parameters[0].raw', displayName: Allow raw YAML, x-descriptors: *switch}
          - {path: description, displayName: Description, x-descriptors: *text}
          - {path: version, displayName: Version, x-descriptors: *text}
          - {path: retiredVersions, displayName: Retired versions}
          - path: revisionHistoryLimit
            displayName: Revisions to keep
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:number
          - {path: sync, displayName: Sync}
          - path: sync.mode
            displayName: Mode
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:off
              - urn:alm:descriptor:com.tectonic.ui:select:revert
              - urn:alm:descriptor:com.tectonic.ui:select:strict
          - path: sync.ignoreFields
            displayName: Ignored fields
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:fieldDependency:sync.mode:revert
          - {path: targetNamespaces, displayName: Target namespaces}
          - path: targetNamespaces.selector
            displayName: By label
            x-descriptors: &namespaces
              - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Namespace
          - {path: targetNamespaces.explicit, displayName: By name}
          - {path: targetNamespaces.explicit.allow, displayName: Allow}
          - {path: targetNamespaces.explicit.allow.literal, displayName: Namespaces}
          - {path: targetNamespaces.explicit.deny, displayName: Deny}
          - {path: targetNamespaces.explicit.deny.literal, displayName: Namespaces}
          - path: instantiableBy
            displayName: Who may make instances
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:Anyone
              - urn:alm:descriptor:com.tectonic.ui:select:Sets
              - urn:alm:descriptor:com.tectonic.ui:select:Kind
          - {path: api, displayName: Publish as a kind}
          - {path: api.group, displayName: API group, x-descriptors: *text}
          - {path: api.kind, displayName: Kind, x-descriptors: *text}
          - {path: api.plural, displayName: Plural, x-descriptors: *text}
          - {path: api.version, displayName: API version, x-descriptors: *text}
          - {path: api.columns, displayName: Columns}
          - {path: 'api.columns[0].name', displayName: Heading, x-descriptors: *text}
          - {path: 'api.columns[0].field', displayName: Status field, x-descriptors: *text}
          - path: applyAs
            displayName: Apply as
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:Operator
              - urn:alm:descriptor:com.tectonic.ui:select:InstanceServiceAccount
          - {path: helm, displayName: Helm chart}
          - {path: helm.chart, displayName: Chart}
          - {path: helm.chart.repository, displayName: Repository}
          - {path: helm.chart.repository.url, displayName: URL, x-descriptors: *text}
          - {path: helm.chart.repository.name, displayName: Chart name, x-descriptors: *text}
          - {path: helm.chart.repository.version, displayName: Chart version, x-descriptors: *text}
          - {path: helm.chart.repository.digest, displayName: Chart digest, x-descriptors: *text}
          - {path: helm.chart.repository.auth, displayName: Credentials}
          - {path: helm.chart.repository.auth.secretRef, displayName: Secret}
          - {path: helm.chart.repository.auth.secretRef.name, displayName: Name, x-descriptors: *secret}
          - {path: helm.chart.repository.plainHTTP, displayName: Registry without TLS, x-descriptors: *switch}
          - {path: helm.releaseName, displayName: Release name, x-descriptors: *text}
          - path: helm.version
            displayName: Helm version
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:v3
              - urn:alm:descriptor:com.tectonic.ui:select:v4
          - path: helm.hooks
            displayName: Hooks
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:Run
              - urn:alm:descriptor:com.tectonic.ui:select:Skip
          - path: helm.valuesTemplate
            displayName: Values template
            description: Edit this in the YAML view, since a form has no field for several lines.
            x-descriptors: &advanced
              - urn:alm:descriptor:com.tectonic.ui:advanced
          - {path: helm.patches, displayName: Patches, x-descriptors: *advanced}
          - {path: 'helm.patches[0].target', displayName: Objects to change}
          - {path: 'helm.patches[0].target.group', displayName: API group, x-descriptors: *text}
          - {path: 'helm.patches[0].target.kind', displayName: Kind, x-descriptors: *text}
          - {path: 'helm.patches[0].target.name', displayName: Name, x-descriptors: *text}
          - path: helm.patches[0].target.labelSelector
            displayName: Objects by label
            x-descriptors:
              - 'urn:alm:descriptor:com.tectonic.ui:selector:'
          - path: helm.patches[0].patch
            displayName: Patch
            description: Edit this in the YAML view, since a form has no field for several lines.
          - {path: 'helm.patches[0].remove', displayName: Fields to remove}
          - {path: 'helm.patches[0].remove[0]', displayName: Field, x-descriptors: *text}
          - {path: 'helm.patches[0].drop', displayName: Leave the objects out, x-descriptors: *switch}
          - {path: 'helm.patches[0].optional', displayName: May match nothing, x-descriptors: *switch}
          - path: helm.takeOver
            displayName: Take over a Helm release
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
              - urn:alm:descriptor:com.tectonic.ui:advanced
          - path: gotemplate
            displayName: Go template
            description: Edit this in the YAML view, since a form has no field for several lines.
            x-descriptors: *advanced
          - path: adopt
            displayName: Adopt existing objects
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
              - urn:alm:descriptor:com.tectonic.ui:advanced
          - {path: rollout, displayName: Staged rollout, x-descriptors: *advanced}
          - {path: rollout.maxUnavailable, displayName: Most instances unavailable, x-descriptors: *text}
          - path: rollout.minReadySeconds
            displayName: Seconds to stay ready
            x-descriptors: &number
              - urn:alm:descriptor:com.tectonic.ui:number
          - {path: rollout.progressDeadlineSeconds, displayName: Deadline in seconds, x-descriptors: *number}
          - {path: rollout.waves, displayName: Waves}
          - {path: 'rollout.waves[0]', displayName: Namespaces, x-descriptors: *namespaces}
          - {path: rollout.paused, displayName: Paused, x-descriptors: *switch}
          - {path: prune, displayName: Prune limit, x-descriptors: *advanced}
          - {path: prune.maxPercent, displayName: Largest percentage to delete, x-descriptors: *number}
          - {path: health, displayName: Health rules, x-descriptors: *advanced}
          - {path: 'health[0].group', displayName: API group, x-descriptors: *text}
          - {path: 'health[0].kind', displayName: Kind, x-descriptors: *text}
          - {path: 'health[0].name', displayName: Name, x-descriptors: *text}
          - {path: 'health[0].healthy', displayName: Healthy when, x-descriptors: *text}
          - {path: 'health[0].degraded', displayName: Degraded when, x-descriptors: *text}
          - {path: 'health[0].message', displayName: Message, x-descriptors: *text}
          - {path: outputs, displayName: Outputs, x-descriptors: *advanced}
          - {path: 'outputs[0].name', displayName: Name, x-descriptors: *text}
          - {path: 'outputs[0].from', displayName: From one object}
          - {path: 'outputs[0].from.apiVersion', displayName: API version, x-descriptors: *text}
          - {path: 'outputs[0].from.kind', displayName: Kind, x-descriptors: *text}
          - {path: 'outputs[0].from.name', displayName: Name, x-descriptors: *text}
          - {path: 'outputs[0].from.namespace', displayName: Namespace, x-descriptors: *text}
          - {path: 'outputs[0].fromAll', displayName: From every object of a kind}
          - {path: 'outputs[0].fromAll.apiVersion', displayName: API version, x-descriptors: *text}
          - {path: 'outputs[0].fromAll.kind', displayName: Kind, x-descriptors: *text}
          - {path: 'outputs[0].fromAll.namespace', displayName: Namespace, x-descriptors: *text}
          - {path: 'outputs[0].forEach', displayName: For each item of, x-descriptors: *text}
          - {path: 'outputs[0].keyTemplate', displayName: Key, x-descriptors: *text}
          - {path: 'outputs[0].fields', displayName: Fields}
          - {path: 'outputs[0].fields[0].name', displayName: Name, x-descriptors: *text}
          - {path: 'outputs[0].fields[0].jsonPath', displayName: JSONPath, x-descriptors: *text}
          - {path: status, displayName: Declared status, x-descriptors: *advanced}
          - path: status.include
            displayName: Included file
            x-descriptors: *hidden
          - {path: status.includeFrom, displayName: Included ConfigMap}
          - {path: status.includeFrom.name, displayName: Name, x-descriptors: *configmap}
          - {path: status.includeFrom.key, displayName: Key, x-descriptors: *text}
          - {path: status.fields, displayName: Fields}
          - {path: 'status.fields[0].path', displayName: Path, x-descriptors: *text}
          - {path: 'status.fields[0].value', displayName: Value, x-descriptors: *text}
          - path: status.fields[0].type
            displayName: Type
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:string
              - urn:alm:descriptor:com.tectonic.ui:select:int
              - urn:alm:descriptor:com.tectonic.ui:select:float
              - urn:alm:descriptor:com.tectonic.ui:select:bool
          - {path: 'status.fields[0].when', displayName: When all hold}
          - {path: 'status.fields[0].when[0].field', displayName: Field, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].equals', displayName: Equals, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].notEquals', displayName: Does not equal, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].contains', displayName: Contains, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].notContains', displayName: Does not contain, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].prefix', displayName: Starts with, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].suffix', displayName: Ends with, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].regex', displayName: Matches, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].exists', displayName: Exists, x-descriptors: *switch}
          - {path: 'status.fields[0].when[0].notExists', displayName: Does not exist, x-descriptors: *switch}
          - {path: 'status.fields[0].when[0].in', displayName: Is one of}
          - {path: 'status.fields[0].when[0].in[0]', displayName: Value, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].notIn', displayName: Is none of}
          - {path: 'status.fields[0].when[0].notIn[0]', displayName: Value, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].greaterThan', displayName: Above, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].greaterThanOrEqual', displayName: At least, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].lessThan', displayName: Below, x-descriptors: *text}
          - {path: 'status.fields[0].when[0].lessThanOrEqual', displayName: At most, x-descriptors: *text}
          - {path: 'status.fields[0].or', displayName: When any holds}
          - {path: 'status.fields[0].or[0].field', displayName: Field, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].equals', displayName: Equals, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].notEquals', displayName: Does not equal, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].contains', displayName: Contains, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].notContains', displayName: Does not contain, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].prefix', displayName: Starts with, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].suffix', displayName: Ends with, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].regex', displayName: Matches, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].exists', displayName: Exists, x-descriptors: *switch}
          - {path: 'status.fields[0].or[0].notExists', displayName: Does not exist, x-descriptors: *switch}
          - {path: 'status.fields[0].or[0].in', displayName: Is one of}
          - {path: 'status.fields[0].or[0].in[0]', displayName: Value, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].notIn', displayName: Is none of}
          - {path: 'status.fields[0].or[0].notIn[0]', displayName: Value, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].greaterThan', displayName: Above, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].greaterThanOrEqual', displayName: At least, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].lessThan', displayName: Below, x-descriptors: *text}
          - {path: 'status.fields[0].or[0].lessThanOrEqual', displayName: At most, x-descriptors: *text}
          - {path: status.external, displayName: External checks}
          - {path: 'status.external[0].name', displayName: Name, x-descriptors: *text}
          - {path: 'status.external[0].url', displayName: URL, x-descriptors: *text}
          - {path: 'status.external[0].interval', displayName: Interval, x-descriptors: *text}
          - {path: 'status.external[0].timeout', displayName: Timeout, x-descriptors: *text}
          - {path: 'status.external[0].when', displayName: When all hold}
          - {path: 'status.external[0].when[0].field', displayName: Field, x-descriptors: *text}
          - {path: 'status.external[0].when[0].equals', displayName: Equals, x-descriptors: *text}
          - {path: 'status.external[0].when[0].notEquals', displayName: Does not equal, x-descriptors: *text}
          - {path: 'status.external[0].when[0].contains', displayName: Contains, x-descriptors: *text}
          - {path: 'status.external[0].when[0].notContains', displayName: Does not contain, x-descriptors: *text}
          - {path: 'status.external[0].when[0].prefix', displayName: Starts with, x-descriptors: *text}
          - {path: 'status.external[0].when[0].suffix', displayName: Ends with, x-descriptors: *text}
          - {path: 'status.external[0].when[0].regex', displayName: Matches, x-descriptors: *text}
          - {path: 'status.external[0].when[0].exists', displayName: Exists, x-descriptors: *switch}
          - {path: 'status.external[0].when[0].notExists', displayName: Does not exist, x-descriptors: *switch}
          - {path: 'status.external[0].when[0].in', displayName: Is one of}
          - {path: 'status.external[0].when[0].in[0]', displayName: Value, x-descriptors: *text}
          - {path: 'status.external[0].when[0].notIn', displayName: Is none of}
          - {path: 'status.external[0].when[0].notIn[0]', displayName: Value, x-descriptors: *text}
          - {path: 'status.external[0].when[0].greaterThan', displayName: Above, x-descriptors: *text}
          - {path: 'status.external[0].when[0].greaterThanOrEqual', displayName: At least, x-descriptors: *text}
          - {path: 'status.external[0].when[0].lessThan', displayName: Below, x-descriptors: *text}
          - {path: 'status.external[0].when[0].lessThanOrEqual', displayName: At most, x-descriptors: *text}
        statusDescriptors:
          - path: phase
            displayName: Phase
            x-descriptors: &phase
              - urn:alm:descriptor:io.kubernetes.phase
          - path: conditions
            displayName: Conditions
            x-descriptors: &conditions
              - urn:alm:descriptor:io.kubernetes.conditions
          - path: instances.total
            displayName: Instances
            x-descriptors: &shown
              - urn:alm:descriptor:text
          - {path: instances.updated, displayName: Updated, x-descriptors: *shown}
          - {path: instances.ready, displayName: Ready, x-descriptors: *shown}
          - {path: instances.healthy, displayName: Healthy, x-descriptors: *shown}
          - {path: instances.failed, displayName: Failed, x-descriptors: *shown}
          - {path: instances.frozenBehind, displayName: Frozen on an older generation, x-descriptors: *shown}
          - {path: instances.pinned, displayName: Pinned to a version, x-descriptors: *shown}
          - {path: versions, displayName: Versions}
          - {path: history, displayName: History}
          - {path: rollout.revision, displayName: Revision, x-descriptors: *shown}
          - {path: rollout.completeRevision, displayName: Last complete revision, x-descriptors: *shown}
          - {path: chart.version, displayName: Chart version, x-descriptors: *shown}
          - {path: chart.digest, displayName: Chart digest, x-descriptors: *shown}
          - {path: chart.source, displayName: Chart source, x-descriptors: *shown}
          - {path: chart.revision, displayName: Chart revision, x-descriptors: *shown}
          - {path: chart.refresh, displayName: Last refresh, x-descriptors: *shown}
          - {path: observedGeneration, displayName: Observed generation, x-descriptors: *shown}
      - name: templateinstances.templates.v2.stakater.com
        kind: TemplateInstance
        version: v2alpha1
        displayName: Template Instance
        description: Renders a Template with your parameters, and owns the objects that result.
        # RBAC names no version, so validation takes a rule on a kind that once had a beta for a use of
        # that beta, unless the kind's version stands here.
        resources:
          - {kind: ConfigMap, version: v1, name: ''}
          - {kind: CronJob, version: v1, name: ''}
          - {kind: Deployment, version: v1, name: ''}
          - {kind: Event, version: v1, name: ''}
          - {kind: HorizontalPodAutoscaler, version: v2, name: ''}
          - {kind: Job, version: v1, name: ''}
          - {kind: PodDisruptionBudget, version: v1, name: ''}
          - {kind: Secret, version: v1, name: ''}
          - {kind: Service, version: v1, name: ''}
          - {kind: ServiceAccount, version: v1, name: ''}
          - {kind: StatefulSet, version: v1, name: ''}
        specDescriptors:
          - {path: templateRef, displayName: Template}
          - {path: templateRef.name, displayName: Name, x-descriptors: *text}
          - {path: templateRef.namespace, displayName: Namespace, x-descriptors: *text}
          - {path: templateRef.version, displayName: Version to stay on, x-descriptors: *text}
          - {path: parameters, displayName: Parameters}
          - {path: 'parameters[0].name', displayName: Name, x-descriptors: *text}
          - {path: 'parameters[0].value', displayName: Value, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom', displayName: Value from the cluster}
          - {path: 'parameters[0].valueFrom.secretKeyRef', displayName: Secret}
          - {path: 'parameters[0].valueFrom.secretKeyRef.name', displayName: Name, x-descriptors: *secret}
          - {path: 'parameters[0].valueFrom.secretKeyRef.key', displayName: Key, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.secretKeyRef.namespace', displayName: Namespace, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.configMapKeyRef', displayName: ConfigMap}
          - {path: 'parameters[0].valueFrom.configMapKeyRef.name', displayName: Name, x-descriptors: *configmap}
          - {path: 'parameters[0].valueFrom.configMapKeyRef.key', displayName: Key, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.configMapKeyRef.namespace', displayName: Namespace, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef', displayName: Field of any object}
          - {path: 'parameters[0].valueFrom.objectFieldRef.apiVersion', displayName: API version, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef.kind', displayName: Kind, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef.name', displayName: Name, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef.namespace', displayName: Namespace, x-descriptors: *text}
          - {path: 'parameters[0].valueFrom.objectFieldRef.namespaceSelector', displayName: Namespaces by label, x-descriptors: *namespaces}
          - path: parameters[0].valueFrom.objectFieldRef.labelSelector
            displayName: Objects by label
            x-descriptors:
              - 'urn:alm:descriptor:com.tectonic.ui:selector:'
          - {path: 'parameters[0].valueFrom.objectFieldRef.jsonPath', displayName: JSONPath, x-descriptors: *text}
          - {path: 'parameters[0].defaultValue', displayName: Value if the source is missing, x-descriptors: *text}
          - {path: serviceAccountRef, displayName: Service account, x-descriptors: *advanced}
          - path: serviceAccountRef.name
            displayName: Name
            x-descriptors: &account
              - urn:alm:descriptor:io.kubernetes:ServiceAccount
          - {path: dependsOn, displayName: Instances to wait for, x-descriptors: *advanced}
          - {path: 'dependsOn[0].name', displayName: Name, x-descriptors: *text}
          - path: suspend
            displayName: Suspend
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
              - urn:alm:descriptor:com.tectonic.ui:advanced
        statusDescriptors:
          - {path: phase, displayName: Phase, x-descriptors: *phase}
          - {path: conditions, displayName: Conditions, x-descriptors: *conditions}
          - {path: resolvedTemplateRef.name, displayName: Template, x-descriptors: *shown}
          - {path: resolvedTemplateRef.namespace, displayName: Template namespace, x-descriptors: *shown}
          - {path: resolvedTemplateRef.generation, displayName: Template generation, x-descriptors: *shown}
          - {path: revision.name, displayName: Revision, x-descriptors: *shown}
          - {path: revision.version, displayName: Version, x-descriptors: *shown}
          - {path: revision.template, displayName: Template of the revision, x-descriptors: *hidden}
          - {path: revision.state, displayName: Standing in the rollout, x-descriptors: *shown}
          - {path: revision.since, displayName: On this revision since, x-descriptors: *shown}
          - {path: revision.previous, displayName: Last healthy revision, x-descriptors: *shown}
          - {path: outputs, displayName: Outputs}
          - {path: outputsObservedAt, displayName: Outputs changed, x-descriptors: *shown}
          - {path: fields, displayName: Declared status}
          - {path: resolvedParameters, displayName: Parameters}
          - {path: matchedNamespaces, displayName: Matched namespaces}
          - {path: renderedCount, displayName: Number of objects, x-descriptors: *shown}
          - {path: renderedResources, displayName: Objects}
          - {path: hooks, displayName: Chart hooks}
          - {path: firstAppliedAt, displayName: First applied, x-descriptors: *shown}
          - {path: observedGeneration, displayName: Observed generation, x-descriptors: *shown}
          - {path: trackedGVKs, displayName: Tracked kinds, x-descriptors: *hidden}
          - {path: appliedDigest, displayName: Applied digest, x-descriptors: *hidden}
          - {path: inputsDigest, displayName: Inputs digest, x-descriptors: *hidden}
          - {path: regenerateDigest, displayName: Regenerate digest, x-descriptors: *hidden}
          - {path: finishedJobs, displayName: Finished Jobs, x-descriptors: *hidden}
          - {path: failedJobs, displayName: Failed Jobs, x-descriptors: *hidden}
          - {path: pruneBase, displayName: Objects before pruning, x-descriptors: *hidden}
      - name: templateinstancesets.templates.v2.stakater.com
        kind: TemplateInstanceSet
        version: v2alpha1
        displayName: Template Instance Set
        description: Keeps an instance of a Template in every namespace that it selects. Only a publisher may write one.
        resources:
          - {kind: TemplateInstance, version: v2alpha1, name: ''}
        specDescriptors:
          - {path: templateRef, displayName: Template}
          - {path: templateRef.name, displayName: Name, x-descriptors: *text}
          - {path: templateRef.namespace, displayName: Namespace, x-descriptors: *text}
          - {path: templateRef.version, displayName: Version to stay on, x-descriptors: *text}
          - {path: namespaceSelector, displayName: Namespaces, x-descriptors: *namespaces}
          - {path: parameters, displayName: Parameters}
          - {path: 'parameters[0].name', displayName: Name, x-descriptors: *text}
          - {path: 'parameters[0].value', displayName: Value, x-descriptors: *text}
          - {path: overrides, displayName: Overrides}
          - {path: 'overrides[0].namespaces', displayName: Namespaces by name}
          - {path: 'overrides[0].namespaceSelector', displayName: Namespaces by label, x-descriptors: *namespaces}
          - {path: 'overrides[0].parameters', displayName: Parameters}
          - {path: 'overrides[0].parameters[0].name', displayName: Name, x-descriptors: *text}
          - {path: 'overrides[0].parameters[0].value', displayName: Value, x-descriptors: *text}
          - {path: prune, displayName: Prune limit, x-descriptors: *advanced}
          - {path: prune.maxPercent, displayName: Largest percentage to delete, x-descriptors: *number}
        statusDescriptors:
          - {path: conditions, displayName: Conditions, x-descriptors: *conditions}
          - {path: instances.total, displayName: Namespaces, x-descriptors: *shown}
          - {path: instances.updated, displayName: Updated, x-descriptors: *shown}
          - {path: instances.ready, displayName: Ready, x-descriptors: *shown}
          - {path: instances.healthy, displayName: Healthy, x-descriptors: *shown}
          - {path: instances.failed, displayName: Failed, x-descriptors: *shown}
          - {path: failures, displayName: First failures}
          - {path: rollout.revision, displayName: Revision, x-descriptors: *shown}
          - {path: rollout.completeRevision, displayName: Last complete revision, x-descriptors: *shown}
          - {path: observedGeneration, displayName: Observed generation, x-descriptors: *shown}
          - {path: revisions, displayName: Values of each revision, x-descriptors: *hidden}
          - {path: pruneBase, displayName: Instances before pruning, x-descriptors: *hidden}
