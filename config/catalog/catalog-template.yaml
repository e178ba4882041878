# A file-based catalog, for `opm alpha render-template basic`. `make publish` reads it with your registry and version.
schema: olm.template.basic
entries:
  - schema: olm.package
    name: template-operator
    defaultChannel: stable
  - schema: olm.channel
    package: template-operator
    name: stable
    entries:
      # Every release takes over from any earlier one, so the catalog needs only the newest.
      - name: template-operator.v0.1.0
        skipRange: <0.1.0
  - schema: olm.bundle
    image: registry.example.com/template-operator-bundle:0.1.0
