---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: templateinstances.templates.v2.stakater.com
spec:
  group: templates.v2.stakater.com
  names:
    kind: TemplateInstance
    listKind: TemplateInstanceList
    plural: templateinstances
    shortNames:
    - ti
    singular: templateinstance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.templateRef.name
      name: Template
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healthy")].status
      name: Healthy
      type: string
    - jsonPath: .status.conditions[ ?(@.type=="ChangesWaiting"), ?(@.type=="Synced")].reason
      name: Synced
      type: string
    - jsonPath: .status.revision.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2alpha1
    schema:
      openAPIV3Schema:
        description: |-
          TemplateInstance asks for a Template to be rendered with the given parameters, and owns the objects
          that result.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Which Template to render, and with which values.
            properties:
              dependsOn:
                description: |-
                  Instances in this namespace that must be Ready and Healthy before this one is first applied. Once
                  it has begun to apply, they hold nothing back.
                items:
                  description: InstanceReference names a TemplateInstance in the namespace
                    of the one that refers to it.
                  properties:
                    name:
                      description: The instance's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              parameters:
                description: Values for the Template's parameters. Those left out
                  keep the Template's default.
                items:
                  description: TemplateParameter gives a value to one of the Template's
                    parameters.
                  properties:
                    defaultValue:
                      description: |-
                        Any JSON value, to use when the valueFrom source is missing, is forbidden or lacks the field.
                        Under sync.mode off, an instance that starts with this value keeps it.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: The name of a parameter that the Template declares.
                      minLength: 1
                      type: string
                    value:
                      description: 'The value: any JSON value, the empty string included.
                        Set this or valueFrom.'
                      x-kubernetes-preserve-unknown-fields: true
                    valueFrom:
                      description: Where in the cluster to read the value. Set this
                        or value.
                      maxProperties: 1
                      minProperties: 1
                      properties:
                        configMapKeyRef:
                          description: One key of a ConfigMap's data or binaryData.
                          properties:
                            key:
                              description: The key to read.
                              minLength: 1
                              type: string
                            name:
                              description: The object's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The object's namespace. The default is
                                the instance's. A Template reads only its own.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        objectFieldRef:
                          description: A field of one object, or of each object in
                            a list, of any kind.
                          properties:
                            apiVersion:
                              description: The API version to read, such as networking.k8s.io/v1.
                              minLength: 1
                              type: string
                            jsonPath:
                              description: |-
                                A JSONPath that starts with a dot and has no braces, such as .spec.clusterIP or, for a list,
                                .items[*].metadata.name.
                              minLength: 1
                              type: string
                            kind:
                              description: The kind to read, such as Ingress.
                              minLength: 1
                              type: string
                            labelSelector:
                              description: Lists only the objects whose labels match.
                                It cannot be combined with name.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            name:
                              description: |-
                                The object's name. Without one, the objects are listed in order of namespace and name, jsonPath
                                starts at .items, and the value is always a list.
                              type: string
                            namespace:
                              description: |-
                                The namespace to read in. Without one, a named object is read in the instance's namespace, and
                                a list covers all namespaces. A cluster-scoped kind ignores it. A Template reads and lists only
                                its own namespace, and no cluster-scoped kind.
                              type: string
                            namespaceSelector:
                              description: |-
                                Lists in each namespace whose labels match, terminating ones aside. It cannot be combined with
                                name, namespace or a cluster-scoped kind, and a Template cannot use it.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - apiVersion
                          - jsonPath
                          - kind
                          type: object
                        secretKeyRef:
                          description: One key of a Secret, decoded.
                          properties:
                            key:
                              description: The key to read.
                              minLength: 1
                              type: string
                            name:
                              description: The object's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The object's namespace. The default is
                                the instance's. A Template reads only its own.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              serviceAccountRef:
                description: |-
                  A ServiceAccount in this namespace as which valueFrom sources are read and watched and, if the
                  Template's applyAs says so, objects are applied. It needs get, list and watch on the sources, and
                  list on namespaces for a namespaceSelector. Both you and the operator need impersonate on it.
                  Without one, the operator reads with its own account what you could have read yourself.
                properties:
                  name:
                    description: The ServiceAccount's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              suspend:
                description: |-
                  Pauses applying, repairing and pruning. Deleting the instance still removes its objects. It
                  has no effect when the Template's sync.mode is strict.
                type: boolean
              templateRef:
                description: The Template to render. Its targetNamespaces must admit
                  this instance's namespace.
                properties:
                  name:
                    description: The Template's name.
                    minLength: 1
                    type: string
                  namespace:
                    description: The Template's namespace. The default is that of
                      the object that refers to it.
                    type: string
                  version:
                    description: |-
                      Stays on the newest revision that was published under this version, such as "1" (quote a number). Left out, or if the
                      version is retired, the Template is followed as it changes.
                    maxLength: 63
                    type: string
                required:
                - name
                type: object
            required:
            - templateRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: What was applied, and what went wrong if anything did.
            properties:
              appliedDigest:
                description: |-
                  An opaque, keyed digest of the rendered objects and their live values. While it holds, a
                  restarted operator applies nothing.
                type: string
              conditions:
                description: The result of each part of a reconcile. Ready repeats
                  the reason and message of the first that failed.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failedJobs:
                description: Those of finishedJobs that have failed. Such a Job holds
                  back higher steps even after its TTL has removed it.
                items:
                  type: string
                type: array
              fields:
                description: The values that the Template declares in spec.status,
                  nested by their paths.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              finishedJobs:
                description: Opaque digests of the rendered Jobs with a TTL that have
                  finished. These are not created again.
                items:
                  type: string
                type: array
              firstAppliedAt:
                description: |-
                  When every object was first applied with nothing left to prune. From then on, sync.mode off
                  freezes the instance.
                format: date-time
                type: string
              hooks:
                description: How far the chart's hooks have got.
                properties:
                  complete:
                    description: True once the run is over.
                    type: boolean
                  failure:
                    description: Why the next hook failed, if it did.
                    type: string
                  inputs:
                    description: An opaque digest of the chart and values that this
                      run of the hooks is for.
                    type: string
                  retry:
                    description: The value of the retry-hooks annotation that this
                      run answers.
                    type: string
                  revision:
                    description: 'The revision of the Helm release: 1 until an install
                      completes, and one more for each change of inputs after that.'
                    format: int32
                    type: integer
                  run:
                    description: The number of this run, retries included.
                    format: int32
                    type: integer
                  startedAt:
                    description: When the next hook was started, if it has been.
                    format: date-time
                    type: string
                  succeeded:
                    description: How many hooks have succeeded, the pre hooks counted
                      first.
                    format: int32
                    type: integer
                  upgrade:
                    description: True if the run is of the upgrade hooks, and false
                      if it is of the install hooks.
                    type: boolean
                required:
                - inputs
                type: object
              inputsDigest:
                description: |-
                  An opaque digest of the Template and parameters as they were last applied. A frozen instance
                  uses it to tell whether changes are waiting.
                type: string
              matchedNamespaces:
                description: The first 100 namespaces that the parameters' namespaceSelectors
                  matched.
                items:
                  type: string
                maxItems: 100
                type: array
              observedGeneration:
                default: -1
                description: |-
                  The metadata.generation that this status describes, or -1 until the operator has looked. A frozen
                  or suspended instance advances it without applying anything.
                format: int64
                type: integer
              outputs:
                additionalProperties:
                  additionalProperties:
                    type: string
                  type: object
                description: 'The Template''s outputs: field name, then key, then
                  value.'
                type: object
              outputsObservedAt:
                description: When a value in outputs last changed.
                format: date-time
                type: string
              phase:
                description: Ready once everything is applied, Failed when a condition
                  has failed, and empty in between.
                enum:
                - Ready
                - Failed
                type: string
              pruneBase:
                description: While deletions are outstanding under prune.maxPercent,
                  how many objects the instance had before them.
                format: int32
                type: integer
              regenerateDigest:
                description: |-
                  An opaque digest of the regenerate annotation as it was last carried out. It tells a new request for
                  generated values from an old one, even if their record is lost.
                type: string
              renderedCount:
                description: How many entries renderedResources would have if it were
                  never cut.
                format: int32
                type: integer
              renderedResources:
                description: The instance's objects, failures first. Past 500, or
                  where status has no room, the list is cut; see renderedCount.
                items:
                  description: ResourceReference locates one of an instance's objects.
                  properties:
                    apiVersion:
                      description: The object's API version.
                      minLength: 1
                      type: string
                    digest:
                      description: |-
                        If the Template has steps, an opaque digest of the object as it was last applied. It tells a
                        change, which waits for its step, from drift, which is repaired at once.
                      type: string
                    kind:
                      description: The object's kind.
                      minLength: 1
                      type: string
                    name:
                      description: The object's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: The object's namespace, unless it is cluster-scoped.
                      maxLength: 63
                      type: string
                    observedGeneration:
                      description: The object's own metadata.generation after its
                        last successful apply.
                      format: int64
                      type: integer
                    status:
                      description: Failed if the object could not be applied or removed,
                        which is retried. Otherwise empty.
                      enum:
                      - ""
                      - Failed
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                maxItems: 500
                type: array
              resolvedParameters:
                description: Where each parameter's value came from.
                items:
                  description: ResolvedParameter says where one parameter's value
                    came from.
                  properties:
                    fallbackReason:
                      description: |-
                        Why defaultValue stood in: AccessDenied (the source is forbidden), SourceNotFound (it does not
                        exist) or ResolutionFailed (it lacks the key or field, or no namespace matched).
                      enum:
                      - AccessDenied
                      - SourceNotFound
                      - ResolutionFailed
                      type: string
                    fromTemplate:
                      description: True when valueFrom is the Template's, and so was
                        read in the Template's namespace.
                      type: boolean
                    name:
                      description: The parameter's name.
                      type: string
                    truncated:
                      description: True when value is cut at 32 KiB, or is left out
                        because the status has no room for it.
                      type: boolean
                    usedDefault:
                      description: True when defaultValue stood in for the source.
                      type: boolean
                    value:
                      description: The value, as text or JSON, if the Template sets
                        exposeInStatus and no Secret supplied it.
                      type: string
                    valueFrom:
                      description: The source that the instance or the Template named,
                        if any.
                      maxProperties: 1
                      minProperties: 1
                      properties:
                        configMapKeyRef:
                          description: One key of a ConfigMap's data or binaryData.
                          properties:
                            key:
                              description: The key to read.
                              minLength: 1
                              type: string
                            name:
                              description: The object's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The object's namespace. The default is
                                the instance's. A Template reads only its own.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        objectFieldRef:
                          description: A field of one object, or of each object in
                            a list, of any kind.
                          properties:
                            apiVersion:
                              description: The API version to read, such as networking.k8s.io/v1.
                              minLength: 1
                              type: string
                            jsonPath:
                              description: |-
                                A JSONPath that starts with a dot and has no braces, such as .spec.clusterIP or, for a list,
                                .items[*].metadata.name.
                              minLength: 1
                              type: string
                            kind:
                              description: The kind to read, such as Ingress.
                              minLength: 1
                              type: string
                            labelSelector:
                              description: Lists only the objects whose labels match.
                                It cannot be combined with name.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            name:
                              description: |-
                                The object's name. Without one, the objects are listed in order of namespace and name, jsonPath
                                starts at .items, and the value is always a list.
                              type: string
                            namespace:
                              description: |-
                                The namespace to read in. Without one, a named object is read in the instance's namespace, and
                                a list covers all namespaces. A cluster-scoped kind ignores it. A Template reads and lists only
                                its own namespace, and no cluster-scoped kind.
                              type: string
                            namespaceSelector:
                              description: |-
                                Lists in each namespace whose labels match, terminating ones aside. It cannot be combined with
                                name, namespace or a cluster-scoped kind, and a Template cannot use it.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - apiVersion
                          - jsonPath
                          - kind
                          type: object
                        secretKeyRef:
                          description: One key of a Secret, decoded.
                          properties:
                            key:
                              description: The key to read.
                              minLength: 1
                              type: string
                            name:
                              description: The object's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The object's namespace. The default is
                                the instance's. A Template reads only its own.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              resolvedTemplateRef:
                description: The Template, and its generation, that was last rendered.
                properties:
                  generation:
                    description: The Template's metadata.generation.
                    format: int64
                    type: integer
                  name:
                    description: The Template's name.
                    type: string
                  namespace:
                    description: The Template's namespace.
                    type: string
                required:
                - generation
                - name
                - namespace
                type: object
              revision:
                description: The revision of the Template that the instance is on.
                properties:
                  inputs:
                    description: An opaque digest of the parameters and labels with
                      which it moved, or has been Ready and Healthy since.
                    type: string
                  name:
                    description: A digest of the part of the Template's spec that
                      renders.
                    type: string
                  pinned:
                    description: |-
                      True if spec.templateRef named a version when the revision was last chosen, or the instance has removed its pin and
                      is still on the earlier version.
                    type: boolean
                  previous:
                    description: The last revision on which the instance was Ready
                      and Healthy before it moved.
                    type: string
                  rollout:
                    description: The number of the staged rollout that moved the instance
                      to this revision, if one did.
                    format: int64
                    type: integer
                  since:
                    description: When it did.
                    format: date-time
                    type: string
                  state:
                    description: |-
                      How the instance fared in that rollout: Pending, Available once it was Ready and Healthy for
                      long enough, Broken if it halts the rollout, or Excused if it was unhealthy before it moved, or
                      would fail on the previous revision too.
                    enum:
                    - Pending
                    - Available
                    - Broken
                    - Excused
                    type: string
                  template:
                    description: The namespace and name of the Template that it is
                      a revision of, until the instance begins to apply it.
                    type: string
                  templateSourceFailed:
                    description: |-
                      True while the instance fails only because a source that the Template names gives no valid value.
                      A rollout does not excuse it for that.
                    type: boolean
                  version:
                    description: The version that the revision was published under,
                      if any.
                    type: string
                required:
                - name
                type: object
              trackedGVKs:
                description: |-
                  Every kind that the instance has ever applied, as group/version/kind. The operator searches
                  these for the instance's objects.
                items:
                  type: string
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.templateRef.name
    - jsonPath: .spec.templateRef.namespace
    - jsonPath: .spec.templateRef.version
    - jsonPath: .status.revision.version
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
