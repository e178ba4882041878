---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: templates.templates.stakater.com
spec:
  group: templates.stakater.com
  names:
    kind: Template
    listKind: TemplateList
    plural: templates
    singular: template
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Template describes objects that instances deploy into namespaces,
          with the operator's rights.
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
          parameters:
            description: The values that an instance may set.
            items:
              description: TemplateParameter declares a value that an instance may
                set.
              properties:
                name:
                  description: The name, as in ${NAME} or, in gotemplate, .NAME.
                  minLength: 1
                  type: string
                required:
                  description: Whether every instance must set it.
                  type: boolean
                validation:
                  description: A regular expression that must match somewhere in the
                    value. Use ^ and $ to match all of it.
                  type: string
                value:
                  description: The default.
                  type: string
              required:
              - name
              type: object
            type: array
          resources:
            description: What to deploy.
            properties:
              gotemplate:
                description: A Go template that writes YAML, with the parameters at
                  its root.
                type: string
              helm:
                description: A chart to render.
                properties:
                  chart:
                    description: Where the chart is.
                    properties:
                      repository:
                        description: The repository or registry that holds the chart.
                        properties:
                          name:
                            description: The chart's name.
                            minLength: 1
                            type: string
                          password:
                            description: Where to find the password for the repository.
                            properties:
                              key:
                                description: The key in its data.
                                minLength: 1
                                type: string
                              name:
                                description: The Secret's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The Secret's namespace. The default is
                                  the one being deployed to.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          repoUrl:
                            description: An http, https or oci URL. An oci URL may
                              end with the chart's name.
                            type: string
                          username:
                            description: Where to find the user name for the repository.
                            properties:
                              key:
                                description: The key in its data.
                                minLength: 1
                                type: string
                              name:
                                description: The Secret's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The Secret's namespace. The default is
                                  the one being deployed to.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          version:
                            description: A version or a range. The default is the
                              newest.
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - repository
                    type: object
                  releaseName:
                    description: The release's name. The default is the Template's.
                    type: string
                  setValues:
                    description: Single values, which win over values.
                    items:
                      description: HelmSetValue is one value, as helm's --set gives
                        it.
                      properties:
                        forceString:
                          description: Whether the value stays a string even if it
                            looks like a number or a boolean.
                          type: boolean
                        name:
                          description: The value's path, such as image.tag or hosts[0].
                          minLength: 1
                          type: string
                        value:
                          description: The value, in which parameters are substituted.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  values:
                    description: YAML to merge over the chart's values. Parameters
                      are substituted in its strings.
                    type: string
                required:
                - chart
                type: object
              manifests:
                description: Objects, in whose strings parameters are substituted.
                items:
                  description: Manifest is one object. It is checked after substitution,
                    since any part of it may be a parameter.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              resourceMappings:
                description: Secrets and ConfigMaps to copy.
                properties:
                  configMaps:
                    description: ConfigMaps, of which data and binaryData are copied.
                    items:
                      description: MappedResource is the source of a copy.
                      properties:
                        name:
                          description: The name of the source, and of its copies.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: The namespace of the source.
                          maxLength: 63
                          minLength: 1
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                  secrets:
                    description: Secrets, of which type and data are copied.
                    items:
                      description: MappedResource is the source of a copy.
                      properties:
                        name:
                          description: The name of the source, and of its copies.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: The namespace of the source.
                          maxLength: 63
                          minLength: 1
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                type: object
            type: object
          spec:
            description: Holds nothing. It is accepted because exported manifests
              have it.
            type: object
          status:
            description: Holds nothing. It is accepted because exported manifests
              have it.
            type: object
        type: object
    served: true
    storage: true
