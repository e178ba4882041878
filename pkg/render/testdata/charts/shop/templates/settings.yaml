apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  release: {{ toJson .Release | quote }}
  greeting: {{ tpl .Values.greeting . | quote }}
  number: "{{ .Values.maxBytes }} {{ kindOf .Values.maxBytes }} {{ kindOf .Values.replicas }}"
  missing: "{{ .Values.missing }}"
  imported: {{ toJson .Values.imported | quote }}
  cluster: "{{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.HelmVersion.Version }}"
  apis: "{{ .Capabilities.APIVersions.Has "apps/v1" }} {{ .Capabilities.APIVersions.Has "example.com/v1/Cart" }}"
  found: {{ lookup "v1" "Secret" .Release.Namespace "none" | toJson | quote }}
  shop.ini: |
    {{- tpl (.Files.Get "config/shop.ini") . | nindent 4 }}
