---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: templateinstances.templates.stakater.com
spec:
  group: templates.stakater.com
  names:
    kind: TemplateInstance
    listKind: TemplateInstanceList
    plural: templateinstances
    singular: templateinstance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template
      name: Template
      type: string
    - jsonPath: .spec.sync
      name: Sync
      type: boolean
    - jsonPath: .status.status
      name: Status
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: TemplateInstance deploys a Template into its own namespace.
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
            description: Which Template to deploy, and with which values.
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
              sync:
                description: Whether to follow changes, repair drift and prune after
                  the first deployment.
                type: boolean
              template:
                description: The Template's name. It cannot be changed.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: spec.template is immutable; delete the instance and create
                    another
                  rule: self == oldSelf
            required:
            - template
            type: object
          status:
            default:
              observedGeneration: -1
            description: What was deployed, and what went wrong if anything did.
            properties:
              conditions:
                description: Ready repeats status, reason and message, for tools that
                  wait on conditions.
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
              mappedConfigmaps:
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
                description: The outcome of each copied ConfigMap, by its source's
                  namespace/name.
                type: object
              mappedSecrets:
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
                description: The outcome of each copied Secret, by its source's namespace/name.
                type: object
              message:
                description: What failed, and what to do about it.
                type: string
              observedAt:
                description: When an object was last written, or this status last
                  changed.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes, or
                  -1 until the operator has looked.
                format: int64
                type: integer
              reason:
                description: A CamelCase code for the failure.
                type: string
              receipt:
                description: Digests that tell a restarted operator what needs no
                  writing.
                type: string
              status:
                description: Deployed, Failed or, while pending, empty.
                type: string
              templateHash:
                description: A digest of the last render.
                type: string
              templateManifests:
                description: The last render as YAML, without the data of Secrets,
                  and cut at 128 KiB.
                type: string
              trackedGVKs:
                description: Every group/version/kind that may have been applied,
                  in which to look for objects to prune.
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
