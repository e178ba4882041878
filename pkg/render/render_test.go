package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

type values = map[string]any

// header starts an object, and takes three lines.
const header = "apiVersion: v1\nkind: Thing\nmetadata: {name: thing}\n"

func objects(t *testing.T, result *render.Result) []values {
	t.Helper()
	documents, err := result.Documents()
	require.NoError(t, err)
	var all []values
	for _, d := range documents {
		all = append(all, d.Object.Object)
	}
	return all
}

func mustRun(t *testing.T, req render.Request) *render.Result {
	t.Helper()
	result, err := render.Run(req, render.Limits{})
	require.NoError(t, err)
	return result
}

func TestFunctions(t *testing.T) {
	parameters := values{
		"n": int64(3), "big": int64(1000000), "on": true, "ratio": 1500000.5, "text": "3", "none": nil,
		"map": values{"b": int64(2), "a": int64(1), "3": "three"}, "ports": []any{int64(80)},
	}
	for _, c := range []struct{ reason, action, want string }{
		{"the instance is in the context", `{{ .instance.name }}.{{ .instance.namespace }}.{{ .instance.labels.env }}`, "app.team.dev"},
		{"numbers print without an exponent", `{{ $p.big }} {{ $p.ratio }} {{ mulf 1000 1000 }}`, "1000000 1500000.5 1000000"},
		{"decoded integers stay integers", `{{ (mustFromJson "[1000000]") }} {{ fromYaml "a: 1000000" | toYaml }}`, "[1000000] a: 1000000"},
		{"eq takes a scalar as its text", `{{ eq $p.n "3" }} {{ eq $p.on "true" }} {{ ne $p.text 3 }} {{ eq $p.n 1 3.0 }}`, "true true false true"},
		{"eq still tells values apart", `{{ eq $p.n "03" }} {{ eq $p.on 1 }} {{ eq $p.none nil }} {{ eq $p.map 1 }}`, "false false true false"},
		{"numbers of any type have an order", `{{ gt $p.ratio 1 }} {{ le $p.n "3" }} {{ lt "a" "b" }} {{ ge 1 2 }}`, "true true true false"},
		{"string verbs take a scalar", `{{ printf "%s-%q-%03d-%.1f-%*d" $p.big $p.on $p.n $p.n 2 1 }}`, `1000000-"true"-003-3.0- 1`},
		{"string functions take a scalar", `{{ $p.on | upper }} {{ b64enc $p.n }} {{ len $p.big }} {{ atoi $p.n }}`, "TRUE Mw== 7 3"},
		{"int functions take an int64", `{{ repeat $p.n "x" }} {{ until $p.n }} {{ has 80 $p.ports }}`, "xxx [0 1 2] true"},
		{"a number can be a key", `{{ index $p.map $p.n }} {{ index $p.ports 0 }}`, "three 80"},
		{"keys and values are sorted", `{{ keys $p.map }} {{ values $p.map }}`, "[3 a b] [three 1 2]"},
		{"index is the optional lookup", `{{ index .instance.labels "x" | default "d" }}[{{ index $p "x" }}]{{ index .instance.labels "x" | quote }}`, `d[]""`},
		{"labels are a dict", `{{ hasKey .instance.labels "env" }} {{ merge (dict) .instance.labels | len }}`, "true 1"},
		{"include can be piped", `{{ define "d" }}<{{ . }}>{{ end }}{{ include "d" "x" | upper }}{{ template "d" 1 }}`, "<X><1>"},
		{"tpl sees the definitions", `{{ define "d" }}d{{ end }}{{ tpl "{{ include \"d\" . }}{{ .n }}" $p }}{{ tpl "" . }}`, "d3"},
		{"required passes zero and false", `{{ required "m" 0 }} {{ required "m" false }}`, "0 false"},
		{"loops with calls keep their flow", `{{ range 3 }}{{ range list }}{{ uuidv4 }}{{ else }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ end }}{{ . }}{{ end }}`, "02"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			result := mustRun(t, render.Request{
				Body: "{{ $p := .parameters }}" + header + "out: |-\n  " + c.action, Parameters: parameters,
				Instance: render.Instance{Name: "app", Namespace: "team", Labels: map[string]string{"env": "dev"}},
			})
			assert.Equal(t, c.want, objects(t, result)[0]["out"])
		})
	}
}

func TestMessages(t *testing.T) {
	const advice = "; check the spelling, or use index for an optional value"
	const recursion = "calls are nested deeper than the limit of 1000; look for endless recursion"
	for _, c := range []struct{ reason, body, want string }{
		{"syntax errors have a line", "\n{{ if }}", "template line 2: missing value for if"},
		{"a misspelt parameter is named", "\n{{ .parameters.x }}", `template line 2: .parameters.x: map has no entry for key "x"` + advice},
		{"a missing label fails a real render", "{{ .instance.labels.x }}", `template line 1: .instance.labels.x: map has no entry for key "x"` + advice},
		{"required speaks for itself", `{{ required "set a host" "" }}`, "template line 1: set a host"},
		{"an argument is named by type only", `{{ randAlpha "secret" }}`, "template line 1: randAlpha: argument 1 must be an integer, not a string"},
		{"the innermost line counts", "{{ define \"d\" }}\n{{ fail \"no\" }}{{ end }}\n{{ include \"d\" . }}", "template line 2: no"},
		{"tpl has two lines", "\n" + `{{ tpl "{{ fail \"no\" }}" . }}`, "template line 2: line 1 of the text given to tpl: no"},
		{"hooks stay out of sight", `{{ range "x" }}{{ uuidv4 }}{{ end }}`, "template line 1: range can't iterate over x"},
		{"template recursion ends", `{{ define "d" }}{{ template "d" }}{{ end }}{{ template "d" }}`, "template line 1: template, include and tpl " + recursion},
		{"include recursion ends", `{{ define "d" }}{{ include "d" . }}{{ end }}{{ include "d" . }}`, "template line 1: include: template, include and tpl " + recursion},
		{"tpl recursion ends", `{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}`, "template line 1: line 1 of the text given to tpl: tpl: template, include and tpl " + recursion},
		{"a random value would change the message", `{{ fail (randAlphaNum 20) }}`, "template line 1: [generated]"},
		{"a bad document is located", header + "---\nkind: X", "rendered document 2, line 5: apiVersion is missing"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			_, err := render.Run(render.Request{Body: c.body}, render.Limits{})
			assert.EqualError(t, err, c.want)
			assert.False(t, render.IsTransient(err))
		})
	}
}

func TestParseOnly(t *testing.T) {
	assert.Empty(t, objects(t, mustRun(t, render.Request{Body: `{{ fail "not run" }}`, Mode: render.ParseOnly})))
	for _, name := range []string{"env", "expandenv", "getHostByName", "nothing"} {
		_, err := render.Run(render.Request{Body: "{{ " + name + ` "x" }}`, Mode: render.ParseOnly}, render.Limits{})
		assert.ErrorContains(t, err, fmt.Sprintf("template line 1: function %q not defined", name))
	}
}

func TestDryRun(t *testing.T) {
	for _, c := range []struct{ reason, body, want string }{
		{"a field", `{{ .instance.labels.a }}{{ $.instance.labels.b }}`, ""},
		{"with", `{{ with .instance }}{{ .labels.a }}{{ end }}`, ""},
		{"a variable", `{{ $l := .instance.labels }}{{ $l.a }}`, ""},
		{"a definition", `{{ define "d" }}{{ .a }}{{ end }}{{ include "d" .instance.labels }}`, ""},
		{"tpl", `{{ tpl "{{ .instance.labels.a }}" . }}`, ""},
		{"required", `{{ required "m" (index .instance.labels "a/b") }}{{ get .instance.labels "c" | required "m" }}`, ""},
		{"a path of keys", `{{ required "m" (index . "instance" "labels" "a") }}{{ dig "labels" "b" "" .instance | required "m" }}`, ""},
		{"a test for presence", `{{ if not (hasKey .instance.labels "a") }}{{ fail "m" }}{{ end }}`, ""},
		{"a test of the value", "{{ $e := .instance.labels.a }}{{ if ne $e \"prod\" }}\n{{ fail \"m\" }}{{ end }}", ""},
		{"a lookup by the value", `{{ (index (dict) .instance.labels.a).cpu }}`, ""},
		{"names", "\n---\n{apiVersion: v1, kind: X, metadata: {name: '{{ index .instance.labels \"a\" }}'}}", ""},
		{"a misspelt parameter fails", `{{ .instance.labels.a }}{{ .parameters.a }}`, `.parameters.a: map has no entry for key "a"`},
		{"also after a test of the value", "{{ if ne .instance.labels.a \"x\" }}{{ fail \"m\" }}{{ end }}\n{{ .parameters.b }}", "line 5: .parameters.b"},
		{"a misspelt instance field fails", `{{ .instance.nme }}`, `"nme"`},
		{"an unrelated failure stays", "{{ .instance.labels.a }}\n{{ fail \"broken\" }}", "line 5: broken"},
		{"bad YAML stays", `{{ .instance.labels.a }}: x: y`, "invalid YAML"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			_, err := render.Run(render.Request{Body: header + "out: " + c.body, Mode: render.DryRun}, render.Limits{})
			if c.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.want)
			}
		})
	}
}

func TestOutputLimits(t *testing.T) {
	const tooLarge = "size limit of 4 KiB; render less or raise --max-rendered-size"
	for _, c := range []struct{ reason, body, want string }{
		{"objects are counted", "{{ range 3 }}\n---\n{apiVersion: v1, kind: X, metadata: {name: n{{ . }} }}{{ end }}", "limit of 2 objects; split it or raise --max-objects"},
		{"text is measured", `{{ range 1000000000 }}text{{ end }}`, tooLarge},
		{"so is that of an include", `{{ define "d" }}{{ repeat 5000 "x" }}{{ end }}{{ $_ := include "d" . }}`, tooLarge},
		{"aliases count in full", header + "a: &a " + strings.Repeat("x", 1000) + "\nb: [*a, *a, *a, *a]", tooLarge},
	} {
		_, err := render.Run(render.Request{Body: c.body}, render.Limits{Objects: 2, TextBytes: 4096})
		assert.ErrorContains(t, err, c.want, c.reason)
	}
}

func TestNothingIsShared(t *testing.T) {
	parameters := values{"map": values{"a": "b"}}
	result := mustRun(t, render.Request{Body: header + `{{ $_ := set .parameters.map "a" "c" }}out: 1`, Parameters: parameters})
	assert.Equal(t, values{"map": values{"a": "b"}}, parameters)
	objects(t, result)[0]["out"] = "changed"
	assert.Equal(t, int64(1), objects(t, result)[0]["out"])
}
