# A file-based catalog, for `opm alpha render-template basic`. Put your own bundle image here.
schema: olm.template.basic
entries:
  - schema: olm.package
    name: template-operator
    defaultChannel: stable
  - schema: olm.channel
    package: template-operator
    name: stable
    entries:
      - name: template-operator.v0.1.0
  - schema: olm.bundle
    image: registry.example.com/template-operator-bundle:0.1.0
