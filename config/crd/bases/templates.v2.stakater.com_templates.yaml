---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: templates.templates.v2.stakater.com
spec:
  group: templates.v2.stakater.com
  names:
    kind: Template
    listKind: TemplateList
    plural: templates
    shortNames:
    - tpl
    singular: template
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Valid")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Template describes a set of Kubernetes objects, as a Go template or a Helm chart, that
          TemplateInstances stamp into their namespaces.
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
            description: What to render, with which inputs, and for whom.
            properties:
              adopt:
                description: |-
                  Lets an instance take over an existing object in its own namespace that belongs to no
                  controller, Helm release or other instance. An adopted object is left in place when the
                  instance is deleted, unless its deletion policy says Delete.
                type: boolean
              applyAs:
                default: Operator
                description: |-
                  Whose rights apply the rendered objects. "Operator" uses the operator's, and needs an author who
                  holds the verb escalate on templates, cluster-wide. "InstanceServiceAccount" impersonates the
                  account that each instance names in serviceAccountRef, and is open to any author.
                enum:
                - Operator
                - InstanceServiceAccount
                type: string
              gotemplate:
                description: |-
                  A Go text/template, with Sprig's functions, that prints YAML or JSON manifests separated by
                  "---". It sees .parameters, .instance.name, .instance.namespace and .instance.labels. A missing
                  key is an error, so read an optional one as {{ index .instance.labels "env" | default "dev" }}.
                  An object that names no namespace goes to the instance's. Set this or helm.
                type: string
              helm:
                description: A Helm chart to render. Set this or gotemplate.
                properties:
                  chart:
                    description: The chart to render.
                    properties:
                      repository:
                        description: The repository or registry that serves the chart.
                        properties:
                          auth:
                            description: Credentials for a private repository.
                            properties:
                              secretRef:
                                description: |-
                                  A Secret in the Template's namespace with the keys username and password, or token, or (for a
                                  registry) .dockerconfigjson.
                                properties:
                                  name:
                                    description: The Secret's name.
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - secretRef
                            type: object
                          name:
                            description: The chart's name.
                            minLength: 1
                            type: string
                          url:
                            description: |-
                              The address of a chart repository (https://charts.example.com), or of the registry path under
                              which the chart is stored (oci://registry.example.com/charts).
                            minLength: 1
                            pattern: ^(https?|oci)://
                            type: string
                          version:
                            description: One exact semantic version, such as 1.2.3.
                              Ranges are not accepted.
                            minLength: 5
                            pattern: ^v?(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$
                            type: string
                        required:
                        - name
                        - url
                        - version
                        type: object
                    required:
                    - repository
                    type: object
                  releaseName:
                    description: What the chart sees as .Release.Name. The default
                      is the instance's name.
                    maxLength: 53
                    type: string
                  valuesTemplate:
                    description: |-
                      A Go template, with the context and functions of gotemplate, that prints one YAML map. The map
                      is laid over the chart's own values.
                    type: string
                  version:
                    default: v3
                    description: The major version of Helm whose loader and engine
                      render the chart.
                    enum:
                    - v3
                    - v4
                    type: string
                required:
                - chart
                type: object
              outputs:
                description: Values to copy from the live rendered objects to each
                  instance's status.outputs.
                items:
                  description: |-
                    TemplateOutput copies values from live rendered objects to an instance's status.outputs. It reads
                    one object (from), every object of a kind (fromAll), or each item of a list in one object (from
                    with forEach).
                  properties:
                    fields:
                      description: The values to read from each object or item.
                      items:
                        description: OutputField is one value to publish.
                        properties:
                          jsonPath:
                            description: |-
                              A JSONPath in braces, such as {.spec.clusterIP}. A scalar is published as text, and a list or
                              object as JSON.
                            maxLength: 256
                            minLength: 1
                            type: string
                          name:
                            description: The key under status.outputs. No other field
                              of any output in the Template may have it.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                            type: string
                        required:
                        - jsonPath
                        - name
                        type: object
                      maxItems: 50
                      minItems: 1
                      type: array
                    forEach:
                      description: |-
                        A JSONPath in braces to a list of objects inside the from object, such as {.spec.ports}. Fields
                        are then read from each item, and keyTemplate may use {.__index}, which counts from 0.
                      maxLength: 256
                      minLength: 1
                      type: string
                    from:
                      description: The one rendered object to read.
                      properties:
                        apiVersion:
                          description: The object's API version, such as apps/v1.
                          maxLength: 253
                          type: string
                        kind:
                          description: The object's kind. Secret is not allowed.
                          maxLength: 63
                          type: string
                        name:
                          description: |-
                            The object's name, as a JSONPath template over .parameters and .instance, such as
                            {.instance.name}-web. Under sync.mode off, a parameter used here needs exposeInStatus, since a
                            frozen instance remembers no other.
                          maxLength: 256
                          minLength: 1
                          type: string
                        namespace:
                          description: |-
                            The object's namespace, as a template like name. The default is the instance's. A
                            cluster-scoped kind ignores it.
                          maxLength: 253
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: 'outputs cannot read a Secret: whoever can get the
                          instance would see it'
                        rule: self.kind != 'Secret'
                    fromAll:
                      description: The kind whose rendered objects are all read.
                      properties:
                        apiVersion:
                          description: The objects' API version, such as apps/v1.
                          maxLength: 253
                          type: string
                        kind:
                          description: The objects' kind. Secret is not allowed.
                          maxLength: 63
                          type: string
                        namespace:
                          description: |-
                            Keeps only the objects in this namespace, given as a JSONPath template over .parameters and
                            .instance. Without it, those in every namespace count.
                          maxLength: 253
                          type: string
                      required:
                      - apiVersion
                      - kind
                      type: object
                      x-kubernetes-validations:
                      - message: 'outputs cannot read a Secret: whoever can get the
                          instance would see it'
                        rule: self.kind != 'Secret'
                    keyTemplate:
                      description: |-
                        A JSONPath template that gives each value's key. The default is {.metadata.name}, or
                        {.metadata.namespace}/{.metadata.name} for fromAll on a namespaced kind. forEach has no default.
                      maxLength: 256
                      minLength: 1
                      type: string
                    name:
                      description: |-
                        Identifies this entry in messages, and must differ from the other entries' names. The keys of
                        status.outputs come from fields, not from here.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-zA-Z][a-zA-Z0-9]*$
                      type: string
                  required:
                  - fields
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of from and fromAll
                    rule: has(self.from) != has(self.fromAll)
                  - message: forEach needs from
                    rule: '!has(self.forEach) || has(self.from)'
                  - message: forEach needs keyTemplate
                    rule: '!has(self.forEach) || has(self.keyTemplate)'
                maxItems: 50
                type: array
              parameters:
                description: The inputs that the template reads from .parameters.
                  Names must differ.
                items:
                  description: TemplateParameterDefinition declares one input of a
                    Template.
                  properties:
                    description:
                      description: What the parameter means, for the people who write
                        instances.
                      type: string
                    disableOverride:
                      description: 'Fixes the parameter at its default: an instance
                        that sets it fails.'
                      type: boolean
                    enum:
                      description: The only values allowed, compared after conversion.
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    exposeInStatus:
                      description: |-
                        Shows the value in each instance's status.resolvedParameters. A value read from a Secret is
                        never shown.
                      type: boolean
                    name:
                      description: The key under .parameters.
                      minLength: 1
                      type: string
                    pattern:
                      description: |-
                        An RE2 regular expression that the value's text must match. It matches anywhere in the text
                        unless it is anchored with ^ and $.
                      type: string
                    raw:
                      description: |-
                        Lets line breaks in an instance's value add objects, keys and list items to the output. Whoever
                        can set such a parameter can render anything, with this Template's rights.
                      type: boolean
                    required:
                      description: Makes every instance give a value, even if there
                        is a default.
                      type: boolean
                    type:
                      description: |-
                        The type that values are converted to: "3" becomes a number, "false" a bool, and JSON or YAML
                        text an array or object. Without a type, a value reaches the template as it was written.
                      enum:
                      - string
                      - number
                      - bool
                      - array
                      - object
                      type: string
                    value:
                      description: |-
                        The default: any JSON value that fits the type. Without one, an optional parameter is "",
                        false, [] or {}, and the Template's dry run is skipped.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'required and disableOverride cannot both be true: no
                      instance could satisfy them'
                    rule: '!(has(self.required) && self.required && has(self.disableOverride)
                      && self.disableOverride)'
                type: array
              sync:
                description: Whether rendered objects keep following the Template
                  once they exist.
                properties:
                  ignoreFields:
                    description: |-
                      Fields that get their rendered value at creation and may then be changed freely, in any
                      rendered object. Examples: spec.replicas, spec.template.spec.containers[].env,
                      spec.ports[0].nodePort, metadata.annotations["example.com/owner"].
                    items:
                      type: string
                    type: array
                  mode:
                    default: "off"
                    description: |-
                      "off" applies once and then leaves the objects alone (quote it: YAML reads a bare off as false).
                      "revert" applies every change, and undoes other people's edits and deletions.
                      "strict" does the same, and refuses those edits and deletions at admission.
                    enum:
                    - "off"
                    - revert
                    - strict
                    type: string
                type: object
              targetNamespaces:
                description: |-
                  The namespaces in which instances of this Template are served. Left out or empty, that is only
                  the Template's own namespace.
                properties:
                  explicit:
                    description: Namespaces allowed or denied by name.
                    properties:
                      allow:
                        description: Namespaces to admit.
                        properties:
                          literal:
                            description: Exact names, or "*" for every namespace.
                            items:
                              type: string
                            type: array
                        type: object
                      deny:
                        description: |-
                          Namespaces to refuse, whatever allow and selector say. With neither of those, every other
                          namespace is admitted.
                        properties:
                          literal:
                            description: Exact names, or "*" for every namespace.
                            items:
                              type: string
                            type: array
                        type: object
                    type: object
                  selector:
                    description: Admits the namespaces whose labels match. An empty
                      selector matches all of them.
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
                type: object
            type: object
            x-kubernetes-validations:
            - message: set exactly one of gotemplate and helm
              rule: has(self.gotemplate) != has(self.helm)
          status:
            description: The outcome of the operator's checks.
            properties:
              conditions:
                description: The result of each check, with the cause of any failure.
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
              observedGeneration:
                description: The metadata.generation that this status describes.
                format: int64
                type: integer
              phase:
                description: Valid, Invalid (the spec needs fixing) or Error (something
                  outside it failed).
                enum:
                - Valid
                - Invalid
                - Error
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
