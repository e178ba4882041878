package reads

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichParametersATemplateExpects(t *testing.T) {
	for body, want := range map[string]string{
		`{{ .parameters.a.deep }} {{ $.parameters.b | quote }} {{ (.parameters).c }} .parameters.text`:       "a b c",
		`{{ with .parameters }}{{ .a }}{{ with .b }}{{ .deep }}{{ $.parameters.c }}{{ end }}{{ end }}`:       "a b c",
		`{{ index .parameters "a" "deep" }}{{ "b" | get .parameters }}{{ dig "parameters" "c" "" . }}`:       "a b c",
		`{{ $p := .parameters }}{{ if false }}{{ $p.a }}{{ else }}{{ pick $p "b" }}{{ end }}{{ toYaml $p }}`: "a b",
		`{{ define "d" }}{{ .a }}{{ end }}{{ template "d" .parameters }}{{ template "d" .instance }}`:        "a",
		`{{ define "d" }}{{ .p.a }}{{ .own }}{{ end }}{{ include "d" (dict "p" .parameters "own" 1) }}`:      "a",
		`{{ tpl "{{ .parameters.a }}" . }}`: "a",
		`{{ range .parameters.a }}{{ .name }}{{ .parameters.own }}{{ end }}{{/* .parameters.b */}}`:                        "a",
		`{{ range $k, $v := .parameters }}{{ $v.deep }}{{ index $.parameters $k }}{{ end }}`:                               "",
		`{{ if hasKey .parameters "maybe" }}{{ .parameters.maybe }}{{ end }}{{ .parameters.a }}`:                           "a",
		`{{ $_ := set .parameters "own" 1 }}{{ $_ := set . "other" 1 }}{{ .parameters.own }}{{ .parameters.a }}`:           "a",
		`{{ $_ := set (default dict .parameters) "own" 1 }}{{ .parameters.own }}`:                                          "",
		`{{ $_ := merge .parameters (dict "own" 1) }}{{ .parameters.own }}`:                                                "",
		`{{ $_ := set . "parameters" .instance }}{{ .parameters.name }}`:                                                   "",
		`{{ (merge (dict "own" 1) .parameters).own }}{{ (toYaml .parameters | fromYaml).own }}{{ .parameters.a }}`:         "a",
		`{{ $c := merge (deepCopy .parameters) (dict "own" 1) }}{{ $c.own }}{{ .parameters.a }}`:                           "a",
		`{{ $p := .parameters }}{{ $p = .instance }}{{ $p.name }}{{ (last (list .parameters .instance)).name }}`:           "",
		`{{ define "d" }}{{ .parameters.own }}{{ end }}{{ include "d" (dict "parameters" .parameters.a) }}`:                "a",
		`{{ define "d" }}{{ .instance }}{{ end }}{{ define "e" }}{{ end }}{{ include (print "e") .parameters }}`:           "",
		`{{ $d := dict "p" .parameters }}{{ $_ := set $d "p" .instance }}{{ $d.p.name }}`:                                  "",
		`{{ (dict "p" .parameters | merge (dict "p" .instance)).p.name }}{{ (dig "labels" .parameters .instance).owner }}`: "",
		`{{ .parameters.a`: "",
		`{{ pluck "a" .parameters .instance.labels | first }}{{ pluck .parameters.b .parameters }}`:             "a b",
		`{{ .parameter.a }}{{ $.Values.b }}{{ .instance.name }}{{ .namespace.name }}`:                           ".parameter .Values",
		`{{ $_ := set . "own" 1 }}{{ .own }}{{ if hasKey . "maybe" }}{{ .maybe }}{{ end }}{{ (omit . "a").b }}`: "",
		`{{ $_ := merge . .parameters }}{{ .a }}`:                                                               "",
		`{{ $c := merge (dict "own" 1) . }}{{ $c.own }}{{ with .instance }}{{ .name }}{{ end }}`:                "",
	} {
		var got []string
		for _, read := range Parameters(body) {
			if read.OfContext {
				read.Name = "." + read.Name
			}
			got = append(got, read.Name)
		}
		assert.Equal(t, want, strings.Join(got, " "), body)
	}
	assert.Equal(t, []Parameter{{Key{Name: "b"}, 2}, {Key{Name: "a"}, 3}, {Key{Name: "c"}, 4}},
		Parameters("{{ define \"d\" }}\n{{ .b }}{{ end }}\n{{ .parameters.a }}{{ include \"d\" .parameters }}\n{{ tpl \"{{ .c }}\" .parameters }}{{ .parameters.a }}"))
}
