apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  creationTimestamp: null
  name: templateinstancesets.templates.v2.stakater.com
spec:
  group: templates.v2.stakater.com
  names:
    kind: TemplateInstanceSet
    listKind: TemplateInstanceSetList
    plural: templateinstancesets
    shortNames:
    - tis
    singular: templateinstanceset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.templateRef.name
      name: Template
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.instances.total
      name: Total
      type: integer
    - jsonPath: .status.instances.updated
      name: Updated
      type: integer
    - jsonPath: .status.instances.ready
      name: Ready
      type: integer
    - jsonPath: .status.instances.healthy
      name: Healthy
      type: integer
    - jsonPath: .status.instances.failed
      name: Failed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="RolledOut")].reason
      name: Rollout
      priority: 1
      type: string
    - jsonPath: .spec.templateRef.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2alpha1
    schema:
      openAPIV3Schema:
        description: |-
          TemplateInstanceSet keeps one TemplateInstance, of its own name, in every namespace that it selects.
          Tenants can neither change nor delete those instances. Only a publisher may write a set.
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
            description: Which Template to put in which namespaces, and with which
              values.
            properties:
              namespaceSelector:
                description: |-
                  The namespaces that get an instance. An empty selector matches all of them. An instance is
                  deleted, with its objects, when its namespace stops matching.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              overrides:
                description: |-
                  Other values for some of the selected namespaces. For each parameter, the last override that
                  matches and gives it a value wins.
                items:
                  description: SetOverride gives other values to the namespaces that
                    it names or selects. It adds no namespace to the set.
                  properties:
                    namespaceSelector:
                      description: Matches the namespaces with these labels, beside
                        any that are named.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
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
                    namespaces:
                      description: Matches the namespaces with these names.
                      items:
                        type: string
                      type: array
                    parameters:
                      description: The values for those namespaces.
                      items:
                        description: SetParameter gives a literal value to one of
                          the Template's parameters.
                        properties:
                          name:
                            description: The name of a parameter that the Template
                              declares.
                            minLength: 1
                            type: string
                          value:
                            description: 'The value: any JSON value, the empty string
                              included.'
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - name
                        - value
                        type: object
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - parameters
                  type: object
                  x-kubernetes-validations:
                  - message: set namespaces or namespaceSelector
                    rule: has(self.namespaces) || has(self.namespaceSelector)
                type: array
              parameters:
                description: Values for the Template's parameters, in every namespace.
                  Those left out keep the Template's default.
                items:
                  description: SetParameter gives a literal value to one of the Template's
                    parameters.
                  properties:
                    name:
                      description: The name of a parameter that the Template declares.
                      minLength: 1
                      type: string
                    value:
                      description: 'The value: any JSON value, the empty string included.'
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  - value
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              prune:
                description: Limits how many of the set's instances one change may
                  delete.
                properties:
                  maxPercent:
                    description: |-
                      The largest share of the instances that may be deleted without approval when their namespaces
                      stop matching. Past it none is deleted, and the set's Ready condition gives the command that
                      approves the deletions.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                type: object
              templateRef:
                description: |-
                  The Template to render, by default in the set's namespace. Its targetNamespaces must admit the
                  selected namespaces.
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
            - namespaceSelector
            - templateRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: How the set's instances are doing.
            properties:
              conditions:
                description: Ready and Healthy hold when they do in every selected
                  namespace.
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
              failures:
                description: The first five failures, in order of namespace.
                items:
                  description: SetFailure says what has failed in one namespace.
                  properties:
                    message:
                      description: The start of the message that goes with the reason.
                      type: string
                    namespace:
                      description: The namespace.
                      type: string
                    reason:
                      description: The reason of the instance's Ready condition, or
                        why the set could not write the instance.
                      type: string
                  required:
                  - message
                  - namespace
                  - reason
                  type: object
                maxItems: 5
                type: array
              instances:
                description: Counts the selected namespaces by the state of their
                  instances.
                properties:
                  failed:
                    description: Those whose instance has failed, or cannot be written.
                    format: int32
                    type: integer
                  healthy:
                    description: Those whose instance is Healthy.
                    format: int32
                    type: integer
                  ready:
                    description: Those whose instance is Ready.
                    format: int32
                    type: integer
                  total:
                    description: All of them, terminating ones aside.
                    format: int32
                    type: integer
                  updated:
                    description: Those whose instance has the set's values as they
                      are now.
                    format: int32
                    type: integer
                required:
                - failed
                - healthy
                - ready
                - total
                - updated
                type: object
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes, or
                  -1 until the operator has looked.
                format: int64
                type: integer
              pruneBase:
                description: While deletions are outstanding under prune.maxPercent,
                  how many instances the set had before them.
                format: int32
                type: integer
              revisions:
                description: Under a staged rollout, the values that instances are
                  on or are moving to.
                items:
                  description: SetRevision keeps values that a set has had, for the
                    instances that a rollout holds on them.
                  properties:
                    aliases:
                      additionalProperties:
                        type: string
                      description: For each alias among the values, the name that
                        its parameter had in the Template.
                      type: object
                    name:
                      description: A digest of the values.
                      type: string
                    values:
                      description: The templateRef, parameters and overrides of the
                        set's spec.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  - values
                  type: object
                type: array
              rollout:
                description: Where the staged rollout of the set's values stands.
                properties:
                  completeNumber:
                    description: The number of the last rollout that got to its end.
                    format: int64
                    type: integer
                  completeRevision:
                    description: |-
                      The last revision that reached every instance. New instances start on it while the rollout is
                      halted or paused.
                    type: string
                  healthRules:
                    description: A digest of the Template's spec.health.
                    type: string
                  healthRulesChanged:
                    description: |-
                      True if spec.health has changed since the last rollout was complete, or is invalid. An instance that is
                      unhealthy only by those rules then waits for its turn like a healthy one.
                    type: boolean
                  number:
                    description: Counts the rollouts.
                    format: int64
                    type: integer
                  revision:
                    description: The revision that is being rolled out.
                    type: string
                required:
                - number
                type: object
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.templateRef.name
    - jsonPath: .spec.templateRef.namespace
    - jsonPath: .spec.templateRef.version
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: ""
    plural: ""
  conditions: null
  storedVersions: null
