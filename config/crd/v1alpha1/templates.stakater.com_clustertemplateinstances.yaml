---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clustertemplateinstances.templates.stakater.com
spec:
  group: templates.stakater.com
  names:
    kind: ClusterTemplateInstance
    listKind: ClusterTemplateInstanceList
    plural: clustertemplateinstances
    shortNames:
    - cti
    singular: clustertemplateinstance
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template
      name: Template
      type: string
    - jsonPath: .spec.sync
      name: Sync
      type: boolean
    - jsonPath: .status.namespaceCount
      name: Namespaces
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterTemplateInstance deploys a Template into every namespace
          that a selector matches.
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
            description: Which Template to deploy, where, and with which values.
            properties:
              parameters:
                description: Values for parameters that the Template declares.
                items:
                  description: Parameter is an instance's value for a parameter.
                  properties:
                    name:
                      description: The name under which the Template declares it.
                      minLength: 1
                      type: string
                    value:
                      description: The value.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              selector:
                description: The namespaces to deploy to. An empty selector matches
                  all. A namespace that stops matching is cleaned.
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
              sync:
                description: Whether to follow changes, repair drift and prune in
                  namespaces that are already deployed to.
                type: boolean
              template:
                description: The Template's name.
                maxLength: 253
                minLength: 1
                type: string
            required:
            - selector
            - template
            type: object
          status:
            default:
              observedGeneration: -1
            description: Where it was deployed, and what went wrong if anything did.
            properties:
              conditions:
                description: Ready says whether every matching namespace is deployed
                  to, and names those that failed.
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
              deployedNamespaces:
                additionalProperties:
                  description: NamespaceState is the outcome of the deployment to
                    one namespace.
                  properties:
                    status:
                      description: Deployed or Failed.
                      type: string
                  type: object
                description: The outcome by namespace.
                type: object
                x-kubernetes-map-type: atomic
              mappedConfigmaps:
                additionalProperties:
                  additionalProperties:
                    description: MappingState is the outcome of one copy.
                    properties:
                      reason:
                        description: Why it failed.
                        type: string
                      status:
                        description: Deployed or Failed.
                        type: string
                    type: object
                  description: MappingStates holds the outcomes of copies by their
                    source's namespace/name.
                  type: object
                description: The same for ConfigMaps.
                type: object
                x-kubernetes-map-type: atomic
              mappedSecrets:
                additionalProperties:
                  additionalProperties:
                    description: MappingState is the outcome of one copy.
                    properties:
                      reason:
                        description: Why it failed.
                        type: string
                      status:
                        description: Deployed or Failed.
                        type: string
                    type: object
                  description: MappingStates holds the outcomes of copies by their
                    source's namespace/name.
                  type: object
                description: |-
                  The outcome of each copied Secret, by namespace and then by its source's namespace/name. Where
                  status would grow too large, failures come first and the rest is left out.
                type: object
                x-kubernetes-map-type: atomic
              namespaceCount:
                description: How many namespaces match.
                format: int32
                type: integer
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes, or
                  -1 until the operator has looked.
                format: int64
                type: integer
              receipts:
                description: |-
                  For each of deployedNamespaces in order of name, digests that tell a restarted operator what needs
                  no writing.
                items:
                  type: string
                type: array
              sharedObjects:
                description: The objects that more than one namespace has rendered,
                  and that must outlive any one of them.
                items:
                  type: string
                type: array
              trackedGVKs:
                description: Every group/version/kind that may have been applied,
                  in which to look for objects to remove.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
