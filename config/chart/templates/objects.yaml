{{- /*
The chart has no copy of the manifests. Its config/ links to the folders that install.yaml and the overlays are built
from, and they are read as data, so a {{ in them is only text.
*/}}
{{- include "template-operator.check" . }}

{{- $paths := list "config/crd" "config/default" }}
{{- if .Values.v1alpha1 }}
  {{- range $path, $_ := .Files.Glob "config/crd/v1alpha1/*.yaml" }}
    {{- $paths = append $paths $path }}
  {{- end }}
{{- end }}
{{- range $name, $enabled := .Values.overlays }}
  {{- if $enabled }}
    {{- $paths = append $paths (print "config/overlays/" $name) }}
  {{- end }}
{{- end }}

{{- range $paths }}
  {{- include "template-operator.resource" (dict "root" $ "path" .) }}
{{- end }}
