package reads

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatATemplateReads(t *testing.T) {
	const nothing, name, all = "", "ns", "ns env team note owner"
	whole := &Namespace{Name: "ns", Labels: map[string]string{"team": "a", "env": "b"}, Annotations: map[string]string{"owner": "c", "note": "d"}}
	parameters := func() map[string]any {
		return map[string]any{"hosts": []any{"{{ .host }}", "{{ .ctx.namespace.name }}"}}
	}
	for body, want := range map[string]string{
		`namespace: {{ .instance.namespace }} {{ .parameters.namespace.labels }} # .namespace.name`:         nothing,
		`{{ toYaml . | sha256sum }} {{ range $k, $v := $ }}{{ $v.namespace }}{{ end }}`:                     nothing,
		`{{ with .instance }}{{ .namespace }}{{ end }}{{ range .parameters.all }}{{ .namespace }}{{ end }}`: nothing,
		`{{ index .parameters "namespace" }} {{ dig "instance" "namespace" "" . }} {{/* .namespace */}}`:    nothing,
		`{{ define "d" }}{{ .namespace }}{{ end }}{{ include "d" (dict "namespace" "x" "root" $) }}`:        nothing,
		`{{ define "d" }}{{ (index . 1).namespace }}{{ end }}{{ template "d" list $ .instance }}`:           nothing,
		`{{ $x := . }}{{ range $x := .parameters.all }}{{ $x.namespace }}{{ end }}`:                         nothing,
		`{{ $_ := set . "namespace" "own" }}{{ .namespace }}`:                                               nothing,
		`{{ (merge (dict "namespace" "own") .).namespace }}`:                                                nothing,
		`{{ tpl (index .parameters.hosts 0) . }} namespace`:                                                 nothing,
		`{{ $_ := merge . .parameters }}{{ .namespace }}`:                                                   nothing,
		`{{ $c := merge (deepCopy .) .parameters }}{{ $c.namespace }}`:                                      nothing,
		`{{ range $k, $v := .parameters }}{{ $_ := set $ $k $v }}{{ end }}{{ .namespace }}`:                 nothing,
		`{{ if hasKey . "namespace" }}{{ .namespace }}{{ end }}{{ dig "namespace" "own" . }}`:               nothing,
		`{{ "{{ .namespace }}" }}{{ tpl .parameters.text . }}`:                                              nothing,
		`{{ $c := deepCopy . }}{{ $_ := set $c "namespace" "own" }}{{ .namespace.name }}`:                   all,
		`{{ if hasKey . "namespace" }}{{ toJson .namespace }}{{ .namespace.name }}{{ end }}`:                all,
		`{{ .namespace.name`:    nothing,
		`{{ .namespace.name }}`: name,
		`{{ with .instance }}{{ $.namespace.name }}{{ else }}{{ .namespace.labels.env }}{{ end }}`:          "ns env",
		`{{ with .namespace }}{{ .labels.team }}{{ index .annotations "owner" }}{{ end }}`:                  "ns team owner",
		`{{ $l := .namespace.labels }}{{ get $l "env" }}{{ "team" | hasKey $l }}`:                           "ns env team",
		`{{ index . "namespace" "labels" "env" }}{{ . | dig "namespace" "annotations" "note" "" }}`:         "ns env note",
		`{{ pick .namespace.annotations "note" | toYaml }}{{ (.namespace).labels.env }}`:                    "ns env note",
		`{{ define "d" }}{{ $.namespace.labels.env }}{{ template "d" . }}{{ end }}{{ template "d" . }}`:     "ns env",
		`{{ define "d" }}{{ .ctx.namespace.labels.env }}{{ end }}{{ dict "ctx" . | include "d" }}`:          "ns env",
		`{{ define "d" }}{{ (first .).namespace.labels.env }}{{ end }}{{ include (print "d") (list $ 1) }}`: "ns env",
		`{{ tpl "{{ .namespace.labels.env }}" . }}`:                                                         "ns env",
		`{{ range $k, $v := .namespace.labels }}{{ $k }}{{ end }}`:                                          "ns env team",
		`{{ index .namespace.labels .parameters.key }}`:                                                     "ns env team",
		`{{ if .namespace.annotations }}{{ end }}`:                                                          "ns note owner",
		`{{ .namespace.annotations | default dict | toYaml }}`:                                              "ns note owner",
		`{{ toJson .namespace }}`:                                                                              all,
		`{{ .namespace.name }}{{ toYaml . }}`:                                                                  all,
		`{{ $c := dict }}{{ $_ := set $c "root" $ }}{{ $c.root.namespace.name }}`:                              all,
		`{{ (merge (dict "a" 1) .).namespace.name }}`:                                                          all,
		`{{ $t := "{{ .namespace.name }}" }}{{ tpl $t . }}`:                                                    all,
		`{{ tpl (index .parameters.hosts 1) (dict "ctx" .) }}`:                                                 all,
		`{{ define "d" }}{{ include "d" (dict "a" . "b" .) }}{{ end }}{{ include "d" . }} namespace`:           nothing,
		strings.Repeat("{{ if 1 }}", maxActions) + "{{ .namespace.name }}" + strings.Repeat("{{ end }}", 1000): all,
	} {
		var got []string
		if seen := Of(body, parameters).Select(whole); seen != nil {
			got = slices.Concat([]string{seen.Name}, slices.Sorted(maps.Keys(seen.Labels)), slices.Sorted(maps.Keys(seen.Annotations)))
		}
		assert.Equal(t, want, strings.Join(got, " "), "%.150s", body)
	}
}
