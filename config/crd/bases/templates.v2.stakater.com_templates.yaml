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
    - jsonPath: .status.instances.total
      name: Instances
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
    - jsonPath: .status.instances.frozenBehind
      name: Frozen behind
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="RolledOut")].reason
      name: Rollout
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.instances.pinned
      name: Pinned
      type: integer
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
              api:
                description: |-
                  Publishes the Template as a Kubernetes kind of its own. Its spec has the parameters, and its status the
                  declared fields. Each object of the kind gets a TemplateInstance. An edit starts no rollout.
                properties:
                  columns:
                    description: Declared status fields for kubectl get to show, beside
                      Ready, Healthy, Reason and Age.
                    items:
                      description: APIColumn is one column that kubectl get shows
                        for a published kind.
                      properties:
                        field:
                          description: The path of a field that spec.status declares,
                            such as url or database.host.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The column's heading.
                          maxLength: 63
                          minLength: 1
                          type: string
                      required:
                      - field
                      - name
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  group:
                    description: 'The API group: a domain that you own, such as platform.example.com.
                      It cannot change.'
                    maxLength: 189
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  kind:
                    description: The kind, such as WebApp. It cannot change.
                    maxLength: 59
                    pattern: ^[A-Z][A-Za-z0-9]*$
                    type: string
                  plural:
                    description: |-
                      The name of the resource in URLs and RBAC rules. The default is the kind in lower case, with an
                      English plural ending: webapps. It cannot change.
                    maxLength: 63
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  version:
                    default: v1
                    description: The one API version that is served. It cannot change.
                    maxLength: 63
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - group
                - kind
                type: object
                x-kubernetes-validations:
                - fieldPath: .group
                  message: group cannot change; publish another kind from another
                    Template
                  rule: self.group == oldSelf.group
                - fieldPath: .kind
                  message: kind cannot change; publish another kind from another Template
                  rule: self.kind == oldSelf.kind
                - fieldPath: .version
                  message: version cannot change; use spec.version for a change that
                    objects must adapt to
                  rule: self.version == oldSelf.version
                - fieldPath: .plural
                  message: plural cannot be changed, added or removed
                  rule: has(self.plural) == has(oldSelf.plural) && (!has(self.plural)
                    || self.plural == oldSelf.plural)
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
              description:
                description: What the Template is for, for the people who choose one.
                  An edit starts no rollout.
                maxLength: 4096
                type: string
              gotemplate:
                description: |-
                  A Go text/template, with Sprig's functions, that prints YAML or JSON manifests separated by
                  "---". It sees .parameters, .instance.name, .instance.namespace and .instance.labels, and of the
                  instance's namespace .namespace.name, .namespace.labels and .namespace.annotations. A missing
                  key is an error, so read an optional one as {{ index .instance.labels "env" | default "dev" }}.
                  An object that names no namespace goes to the instance's. Set this or helm.
                type: string
              health:
                description: |-
                  Rules that say when a rendered object works, in place of the built-in verdict for its kind. An edit
                  takes effect at once, and starts no rollout.
                items:
                  description: |-
                    HealthRule says in CEL when the objects of one kind work. Each expression sees the object's top-level
                    fields, such as metadata, spec and status, as variables.
                  properties:
                    degraded:
                      description: True when the object has failed. It is tried before
                        healthy. While neither is true, the object is Progressing.
                      maxLength: 4096
                      type: string
                    group:
                      description: The API group of the objects. "" is the core group.
                        Left out, the kind matches in any group.
                      type: string
                    healthy:
                      description: True when the object works, as in status.state
                        == 'Available'.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    kind:
                      description: The kind of the objects.
                      minLength: 1
                      type: string
                    message:
                      description: Gives the text that explains an object which is
                        not healthy, as in status.reason.
                      maxLength: 4096
                      type: string
                    name:
                      description: Limits the rule to the object of this name.
                      type: string
                  required:
                  - healthy
                  - kind
                  type: object
                maxItems: 50
                type: array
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
                                  registry) .dockerconfigjson or .dockercfg. The key ca.crt adds a private certificate authority.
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
                          digest:
                            description: |-
                              Accepts only these bytes of that version: "sha256:" and the hash of the archive, as status.chart.digest
                              shows it. For a registry it may also be the digest of the manifest, which helm push prints.
                            pattern: ^sha256:[0-9a-f]{64}$
                            type: string
                          name:
                            description: The chart's name.
                            minLength: 1
                            type: string
                          plainHTTP:
                            description: Reaches an oci:// registry without TLS.
                            type: boolean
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
                  hooks:
                    default: Run
                    description: |-
                      "Run" runs the chart's install and upgrade hooks, once for each change of the chart or its
                      values. "Skip" runs none. Test, delete and rollback hooks never run.
                    enum:
                    - Run
                    - Skip
                    type: string
                  patches:
                    description: Changes to what the chart renders, hooks included,
                      made in this order. Editing them runs no hook.
                    items:
                      description: HelmPatch changes or drops some of the objects
                        that a chart renders.
                      properties:
                        drop:
                          description: Leaves the objects out of the render.
                          type: boolean
                        optional:
                          description: Lets the patch match nothing, which otherwise
                            fails the render.
                          type: boolean
                        patch:
                          description: |-
                            A Go template, with the context of valuesTemplate, that prints a strategic merge patch or, if it
                            prints a list, a JSON patch.
                          type: string
                        remove:
                          description: |-
                            Fields to remove, spelled as in sync.ignoreFields, such as
                            spec.template.spec.containers[].securityContext.runAsUser.
                          items:
                            type: string
                          type: array
                        target:
                          description: Which objects and hooks to change. Left out,
                            that is all of them.
                          properties:
                            group:
                              description: The objects' API group. "" is the core
                                group. Left out, any group matches.
                              type: string
                            kind:
                              description: The objects' kind.
                              type: string
                            labelSelector:
                              description: Labels that the objects must have.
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
                              description: The objects' name, as the chart renders
                                it.
                              type: string
                          type: object
                      type: object
                    maxItems: 100
                    type: array
                  releaseName:
                    description: |-
                      What the chart sees as .Release.Name. The default is the instance's name, cut and hashed if it
                      is longer than 53 characters.
                    maxLength: 53
                    type: string
                  takeOver:
                    description: |-
                      Lets an instance take over the objects of the Helm release that has its release name in its
                      namespace. They keep their UIDs, and are left in place when the instance is deleted, unless their
                      deletion policy says Delete.
                    type: boolean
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
              instantiableBy:
                default: Anyone
                description: |-
                  Who may make instances. Under "Sets", only a TemplateInstanceSet may, and under "Kind", only an
                  object of the kind in api. Any other instance is refused, and one that exists stops and keeps its
                  objects. An edit takes effect at once.
                enum:
                - Anyone
                - Sets
                - Kind
                type: string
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
                            The object's name, as a JSONPath template over .parameters, .instance and .namespace, such as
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
                            Keeps only the objects in this namespace, given as a JSONPath template over .parameters,
                            .instance and .namespace. Without it, those in every namespace count.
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
                    aliases:
                      description: |-
                        Former names. An instance or a set may still give the parameter under one of them, and is warned.
                        The template reads it under name alone.
                      items:
                        minLength: 1
                        type: string
                      maxItems: 20
                      type: array
                    deprecated:
                      description: |-
                        Marks the parameter as on its way out, and says what to do instead. Whoever sets it gets this
                        message as a warning.
                      maxLength: 512
                      type: string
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
                        Lets line breaks in a value from an instance or a source add objects, keys and list items to the
                        output, and lets `{{` into a chart's values. Whoever can set such a parameter, or edit its source, can
                        render anything, with this Template's rights.
                      type: boolean
                    required:
                      description: Makes every instance give a value, even if there
                        is a default.
                      type: boolean
                    schema:
                      description: |-
                        An OpenAPI v3 schema, as in a CustomResourceDefinition, that the value must fit after conversion:
                        {type: integer, minimum: 1}, or the shape of an object. It takes no default and no
                        x-kubernetes-validations.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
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
                    valueFrom:
                      description: |-
                        Where in the Template's own namespace to read the default, in place of value. The operator reads it
                        with its own account and keeps it current, and the Template's author must be able to read it too.
                        This hands the value to everyone who may instantiate the Template.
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
                  x-kubernetes-validations:
                  - message: 'required and disableOverride cannot both be true: no
                      instance could satisfy them'
                    rule: '!(has(self.required) && self.required && has(self.disableOverride)
                      && self.disableOverride)'
                type: array
              prune:
                description: Limits how much of an instance one change may delete.
                properties:
                  maxPercent:
                    description: |-
                      The largest share of an instance's objects that one reconcile may delete without approval. Past it,
                      the rest of the change is applied, nothing is deleted, and the instance's Synced condition
                      gives the command that approves the deletions.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                type: object
              retiredVersions:
                description: Versions that can no longer be pinned. An instance that
                  names one follows the Template, as if it named none.
                items:
                  maxLength: 63
                  type: string
                maxItems: 1000
                type: array
              revisionHistoryLimit:
                description: |-
                  How many revisions the history keeps, the current one included. The default is 10. A revision that is pinned is
                  kept beyond it.
                format: int32
                maximum: 100
                minimum: 0
                type: integer
              rollout:
                description: |-
                  Takes a change to the instances a few at a time, and stops when one of them breaks. Without
                  it, a change reaches every instance at once.
                properties:
                  maxUnavailable:
                    description: |-
                      How many instances may be on the new generation without yet being Ready and Healthy: a number,
                      or a percentage of the instances, rounded down but never below 1. Left out, a whole wave moves
                      at once.
                    pattern: ^([1-9][0-9]{0,8}|([1-9][0-9]?|100)%)$
                    x-kubernetes-int-or-string: true
                  minReadySeconds:
                    description: How long an instance must stay Ready and Healthy
                      before the next one takes its place.
                    format: int32
                    minimum: 0
                    type: integer
                  paused:
                    description: Holds every instance on the generation that it is
                      on.
                    type: boolean
                  progressDeadlineSeconds:
                    default: 600
                    description: How long an instance may take to become Ready and
                      Healthy before it halts the rollout.
                    format: int32
                    minimum: 1
                    type: integer
                  waves:
                    description: |-
                      Namespace label selectors, taken in order. An instance belongs to the first that matches its
                      namespace, and those that none matches go last. A wave starts when the one before is done.
                    items:
                      description: |-
                        A label selector is a label query over a set of resources. The result of matchLabels and
                        matchExpressions are ANDed. An empty label selector matches all objects. A null
                        label selector matches no objects.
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
                    maxItems: 50
                    type: array
                type: object
              status:
                description: Values of the Template's own design, to show in each
                  instance's status.fields.
                properties:
                  external:
                    description: HTTP GET checks whose results the fields can read
                      under .external.
                    items:
                      description: ExternalCheck is an HTTP GET that the operator
                        repeats for each instance.
                      properties:
                        interval:
                          description: The pause between requests, such as 10s or
                            5m. The default is 30s, and less than 1s counts as 1s.
                          type: string
                        name:
                          description: The key under .external, which then has status,
                            called, error and body, all strings.
                          maxLength: 63
                          minLength: 1
                          type: string
                        timeout:
                          description: How long to wait for an answer, at most 30s.
                            The default is 5s.
                          type: string
                        url:
                          description: |-
                            An http or https URL, as a Go template like a field's value. Its host must be a Service with a
                            selector in the instance's namespace, or be listed in the operator's --external-hosts.
                            Redirects are not followed.
                          maxLength: 4096
                          minLength: 1
                          type: string
                        when:
                          description: Conditions that must all hold for the check
                            to run. They may read earlier checks.
                          items:
                            description: |-
                              FieldCondition tests the text of one value, which is "" if the value is missing. It needs at least
                              one operator, and holds when all of its operators do. Any operand but a regex may be a Go template.
                            properties:
                              contains:
                                description: Holds if this text occurs in the value.
                                type: string
                              equals:
                                description: Holds if the value has the same text
                                  as this string, number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              exists:
                                description: When true, holds if the value is neither
                                  missing nor "". When false, the reverse.
                                type: boolean
                              field:
                                description: 'The value to test: a dot path such as
                                  external.ping.status, or a Go template.'
                                maxLength: 4096
                                minLength: 1
                                type: string
                              greaterThan:
                                description: Holds if the value is above this number.
                                  A missing value fails every numeric test.
                                x-kubernetes-preserve-unknown-fields: true
                              greaterThanOrEqual:
                                description: Holds if the value is at least this number.
                                x-kubernetes-preserve-unknown-fields: true
                              in:
                                description: Holds if the value equals one of these
                                  strings, numbers or booleans.
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                                minItems: 1
                                type: array
                              lessThan:
                                description: Holds if the value is below this number.
                                x-kubernetes-preserve-unknown-fields: true
                              lessThanOrEqual:
                                description: Holds if the value is at most this number.
                                x-kubernetes-preserve-unknown-fields: true
                              notContains:
                                description: Holds if this text does not occur in
                                  the value.
                                type: string
                              notEquals:
                                description: Holds if the value's text differs from
                                  that of this string, number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              notExists:
                                description: When true, holds if the value is missing
                                  or "". When false, the reverse.
                                type: boolean
                              notIn:
                                description: Holds if the value equals none of these
                                  strings, numbers or booleans.
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                                minItems: 1
                                type: array
                              prefix:
                                description: Holds if the value starts with this text.
                                type: string
                              regex:
                                description: Holds if this RE2 regular expression
                                  matches anywhere in the value.
                                type: string
                              suffix:
                                description: Holds if the value ends with this text.
                                type: string
                            required:
                            - field
                            type: object
                          maxItems: 20
                          type: array
                      required:
                      - name
                      - url
                      type: object
                    maxItems: 10
                    type: array
                  fields:
                    description: |-
                      The fields, after any included ones. Of several entries with one path, the first that matches
                      gives the value.
                    items:
                      description: |-
                        StatusField is one way for a path under status.fields to get its value. An entry with neither when
                        nor or is written only after a successful reconcile, and keeps its last value after a failed one.
                      properties:
                        or:
                          description: Conditions of which at least one must hold,
                            besides all of when.
                          items:
                            description: |-
                              FieldCondition tests the text of one value, which is "" if the value is missing. It needs at least
                              one operator, and holds when all of its operators do. Any operand but a regex may be a Go template.
                            properties:
                              contains:
                                description: Holds if this text occurs in the value.
                                type: string
                              equals:
                                description: Holds if the value has the same text
                                  as this string, number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              exists:
                                description: When true, holds if the value is neither
                                  missing nor "". When false, the reverse.
                                type: boolean
                              field:
                                description: 'The value to test: a dot path such as
                                  external.ping.status, or a Go template.'
                                maxLength: 4096
                                minLength: 1
                                type: string
                              greaterThan:
                                description: Holds if the value is above this number.
                                  A missing value fails every numeric test.
                                x-kubernetes-preserve-unknown-fields: true
                              greaterThanOrEqual:
                                description: Holds if the value is at least this number.
                                x-kubernetes-preserve-unknown-fields: true
                              in:
                                description: Holds if the value equals one of these
                                  strings, numbers or booleans.
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                                minItems: 1
                                type: array
                              lessThan:
                                description: Holds if the value is below this number.
                                x-kubernetes-preserve-unknown-fields: true
                              lessThanOrEqual:
                                description: Holds if the value is at most this number.
                                x-kubernetes-preserve-unknown-fields: true
                              notContains:
                                description: Holds if this text does not occur in
                                  the value.
                                type: string
                              notEquals:
                                description: Holds if the value's text differs from
                                  that of this string, number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              notExists:
                                description: When true, holds if the value is missing
                                  or "". When false, the reverse.
                                type: boolean
                              notIn:
                                description: Holds if the value equals none of these
                                  strings, numbers or booleans.
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                                minItems: 1
                                type: array
                              prefix:
                                description: Holds if the value starts with this text.
                                type: string
                              regex:
                                description: Holds if this RE2 regular expression
                                  matches anywhere in the value.
                                type: string
                              suffix:
                                description: Holds if the value ends with this text.
                                type: string
                            required:
                            - field
                            type: object
                          maxItems: 20
                          type: array
                        path:
                          description: 'Where the value goes, with dots between levels:
                            database.host is status.fields.database.host.'
                          maxLength: 253
                          minLength: 1
                          type: string
                        type:
                          description: |-
                            The type that the value is stored as. The default is string. An empty int, float or bool is
                            left out.
                          enum:
                          - string
                          - int
                          - float
                          - bool
                          type: string
                        value:
                          description: |-
                            Text, or a Go template over .metadata, .status, .instance, .namespace, .parameters (also called .spec),
                            .outputs, .external and .children. A missing value prints as nothing.
                          maxLength: 4096
                          type: string
                        when:
                          description: Conditions that must all hold.
                          items:
                            description: |-
                              FieldCondition tests the text of one value, which is "" if the value is missing. It needs at least
                              one operator, and holds when all of its operators do. Any operand but a regex may be a Go template.
                            properties:
                              contains:
                                description: Holds if this text occurs in the value.
                                type: string
                              equals:
                                description: Holds if the value has the same text
                                  as this string, number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              exists:
                                description: When true, holds if the value is neither
                                  missing nor "". When false, the reverse.
                                type: boolean
                              field:
                                description: 'The value to test: a dot path such as
                                  external.ping.status, or a Go template.'
                                maxLength: 4096
                                minLength: 1
                                type: string
                              greaterThan:
                                description: Holds if the value is above this number.
                                  A missing value fails every numeric test.
                                x-kubernetes-preserve-unknown-fields: true
                              greaterThanOrEqual:
                                description: Holds if the value is at least this number.
                                x-kubernetes-preserve-unknown-fields: true
                              in:
                                description: Holds if the value equals one of these
                                  strings, numbers or booleans.
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                                minItems: 1
                                type: array
                              lessThan:
                                description: Holds if the value is below this number.
                                x-kubernetes-preserve-unknown-fields: true
                              lessThanOrEqual:
                                description: Holds if the value is at most this number.
                                x-kubernetes-preserve-unknown-fields: true
                              notContains:
                                description: Holds if this text does not occur in
                                  the value.
                                type: string
                              notEquals:
                                description: Holds if the value's text differs from
                                  that of this string, number or boolean.
                                x-kubernetes-preserve-unknown-fields: true
                              notExists:
                                description: When true, holds if the value is missing
                                  or "". When false, the reverse.
                                type: boolean
                              notIn:
                                description: Holds if the value equals none of these
                                  strings, numbers or booleans.
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                                minItems: 1
                                type: array
                              prefix:
                                description: Holds if the value starts with this text.
                                type: string
                              regex:
                                description: Holds if this RE2 regular expression
                                  matches anywhere in the value.
                                type: string
                              suffix:
                                description: Holds if the value ends with this text.
                                type: string
                            required:
                            - field
                            type: object
                          maxItems: 20
                          type: array
                      required:
                      - path
                      type: object
                    maxItems: 200
                    type: array
                  include:
                    description: |-
                      A file with a list of fields, relative to the Template's own file. The CLI's build command
                      replaces it with those fields; a Template that reaches the cluster with it is invalid.
                    type: string
                  includeFrom:
                    description: |-
                      A ConfigMap key, in the Template's namespace, that holds a list of fields. Instances follow
                      its changes.
                    properties:
                      key:
                        description: The key whose value is a YAML document with a
                          list called fields.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The ConfigMap's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                type: object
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
              version:
                description: |-
                  A label for this form of the Template, such as "2" (quote a number). Setting it turns on history, and lets an
                  instance stay on an earlier version with templateRef.version. Change it with a change that instances must adapt to.
                maxLength: 63
                type: string
            type: object
            x-kubernetes-validations:
            - message: set exactly one of gotemplate and helm
              rule: has(self.gotemplate) != has(self.helm)
          status:
            default:
              observedGeneration: -1
            description: The outcome of the operator's checks.
            properties:
              chart:
                description: The chart that spec.helm resolved to.
                properties:
                  digest:
                    description: The SHA-256 digest of the chart's archive.
                    type: string
                  refresh:
                    description: The value of the refresh annotation that the chart
                      was last fetched for.
                    type: string
                  revision:
                    description: The revision that the spec forms with these bytes.
                    type: string
                  source:
                    description: The repository's URL and the chart's name.
                    type: string
                  version:
                    description: The version, as the repository spells it.
                    type: string
                required:
                - digest
                - version
                type: object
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
              history:
                description: The revisions that are kept, oldest first. Setting spec.version
                  turns it on.
                items:
                  description: PublishedRevision is one entry in a Template's history.
                  properties:
                    chartDigest:
                      description: The digest of its chart, if it has one.
                      type: string
                    generation:
                      description: The Template's metadata.generation at that time.
                      format: int64
                      type: integer
                    halted:
                      description: |-
                        True if an instance without a pin has halted its rollout. That stays so once another revision replaces it, and the
                        instances that wait for it by a pin go on waiting.
                      type: boolean
                    instances:
                      description: How many instances are on it.
                      format: int32
                      type: integer
                    invalid:
                      description: True if the Template was Invalid with it, and no
                        instance was Ready on it. Pins and rollout undo pass over
                        it.
                      type: boolean
                    number:
                      description: Counts the Template's revisions. One that is published
                        again gets the next number.
                      format: int64
                      type: integer
                    revision:
                      description: A digest of the part of the spec that renders,
                        as in an instance's status.revision.name.
                      type: string
                    time:
                      description: When the operator saw it published.
                      format: date-time
                      type: string
                    version:
                      description: The version that it was published under.
                      type: string
                  required:
                  - generation
                  - instances
                  - number
                  - revision
                  - time
                  - version
                  type: object
                type: array
              instances:
                description: How the Template's instances are doing.
                properties:
                  failed:
                    description: Those whose phase is Failed.
                    format: int32
                    type: integer
                  frozenBehind:
                    description: Those that are frozen on an older generation.
                    format: int32
                    type: integer
                  healthy:
                    description: Those whose Healthy condition is True.
                    format: int32
                    type: integer
                  pinned:
                    description: Those that are pinned to a version which the Template
                      has.
                    format: int32
                    type: integer
                  ready:
                    description: Those whose Ready condition is True.
                    format: int32
                    type: integer
                  total:
                    description: All of them.
                    format: int32
                    type: integer
                  updated:
                    description: Those that are on the Template as it is now.
                    format: int32
                    type: integer
                required:
                - failed
                - frozenBehind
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
              phase:
                description: Valid, Invalid (the spec needs fixing) or Error (something
                  outside it failed).
                enum:
                - Valid
                - Invalid
                - Error
                type: string
              rollout:
                description: Where a staged rollout stands.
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
              versions:
                description: The versions that can be pinned, oldest first.
                items:
                  description: VersionStatus describes a version that can be pinned.
                  properties:
                    message:
                      description: What goes with that reason.
                      type: string
                    pinned:
                      description: How many instances are pinned to it.
                      format: int32
                      type: integer
                    reason:
                      description: While that move is not complete, its reason, as
                        in the RolledOut condition.
                      type: string
                    revision:
                      description: The revision that a pin to it leads to.
                      type: string
                    rollout:
                      description: |-
                        For an earlier version of a Template with a staged rollout, where the move of its pinned instances to that
                        revision stands. If the version becomes the Template's own again, a move that was not complete stays here until the
                        Template's rollout is.
                      properties:
                        completeNumber:
                          description: The number of the last rollout that got to
                            its end.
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
                    version:
                      description: The value for templateRef.version.
                      type: string
                  required:
                  - pinned
                  - revision
                  - version
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
