package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

func TestANameAloneIdentifiesARememberedValue(t *testing.T) {
	const call = `{{ remember "db" (randAlpha 20) }}`
	for reason, body := range map[string]string{
		"another object and key":  secret("b", "k: "+call),
		"a definition":            `{{ define "p" }}` + call + "{{ end }}" + secret("b", `k: {{ include "p" . }}`),
		"a loop":                  `{{ range list "a" "b" }}` + secret("{{ . }}", "k: "+call) + "{{ end }}",
		"tpl":                     secret("b", "k: {{ tpl `"+call+"` . }}"),
		"a pipeline":              secret("b", `k: {{ randAlpha 20 | trim | remember "db" | quote }}`),
		"a variable":              `{{ $p := randAlpha 20 }}` + secret("b", `k: {{ remember "db" $p }}`),
		"a name that is computed": secret("b", `k: {{ remember (print "d" "b") (randAlpha 20) }}`),
		"another generator":       secret("b", `k: {{ remember "db" uuidv4 }}`),
		"a value that would fail": secret("b", `k: {{ remember "db" (fail "it is not worked out") }}`),
	} {
		t.Run(reason, func(t *testing.T) {
			before := mustRun(t, render.Request{Body: secret("a", "j: "+call)})
			after := mustRun(t, render.Request{Body: body, Generated: before.Generated})
			assert.Equal(t, fieldOf(t, before, "a/j"), fieldOf(t, after, "b/k"))
			assert.Equal(t, after.Generated, mustRun(t, render.Request{Body: body, Generated: after.Generated}).Generated)
		})
	}
}

func TestEveryUseOfANameGivesOneValue(t *testing.T) {
	result := mustRun(t, render.Request{Body: secret("a", `j: {{ remember "db" (randAlpha 20) }}
k: {{ remember "db" (randAlpha 9) }}
l: {{ remember "other" (randAlpha 20) }}`)})
	assert.Equal(t, fieldOf(t, result, "a/j"), fieldOf(t, result, "a/k"))
	assert.NotEqual(t, fieldOf(t, result, "a/j"), fieldOf(t, result, "a/l"))
	assert.Len(t, render.GeneratedValues(result.Generated), 2)
}

func TestWrappingACallInRememberKeepsItsValue(t *testing.T) {
	const helper = `{{ define "p" }}{{ randAlpha 20 }}{{ end }}`
	for _, c := range []struct{ before, after string }{
		{`{{ randAlpha 20 }}`, `{{ remember "db" (randAlpha 20) }}`},
		{`{{ randAlpha 20 | b64enc }}`, `{{ randAlpha 20 | b64enc | remember "db" }}`},
		{`{{ uuidv4 }}`, `{{ remember "db" uuidv4 }}`},
		{`{{ include "p" . }}`, `{{ remember "db" (include "p" .) }}`},
		{`{{ $p := randAlpha 20 }}{{ $p }}`, `{{ $p := remember "db" (randAlpha 20) }}{{ $p }}`},
		{`{{ dict "a" (randAlpha 20) | toJson }}`, `{{ dict "a" (remember "db" (randAlpha 20)) | toJson }}`},
		{`{{ randAlpha 9 }}:{{ randAlpha 9 }}`, `{{ remember "db" (randAlpha 9) }}:{{ randAlpha 9 }}`},
		{`{{ (genCAWithKey "c" 1 (genPrivateKey "ecdsa")).Cert | quote }}`, `{{ (remember "db" (genCAWithKey "c" 1 (genPrivateKey "ecdsa"))).Cert | quote }}`},
	} {
		t.Run(c.after, func(t *testing.T) {
			last := mustRun(t, render.Request{Body: helper + secret("a", "k: "+c.before)})
			for range 2 {
				next := mustRun(t, render.Request{Body: helper + secret("a", "k: "+c.after), Generated: last.Generated})
				assert.Equal(t, objects(t, last), objects(t, next))
				last = next
			}
		})
	}
}

func TestARememberedValueKeepsItsType(t *testing.T) {
	req := render.Request{Body: header + `{{ $ca := remember "ca" (genCAWithKey "c" 1 (genPrivateKey "ecdsa")) }}
out: {{ list (genSignedCertWithKey "s" nil nil 1 $ca $ca.Key).Cert (add 1 (remember "n" (randInt 0 999999))) (remember "t" now).UnixNano
  (remember "bytes" (randBytes 32 | b64dec) | b64enc) (remember "map" (dict "a" (list uuidv4 1 true))) (remember "none" nil) | toJson }}`}
	first := mustRun(t, req)
	req.Generated, req.Parameters = first.Generated, values{"moves": "the clock"}
	assert.Equal(t, objects(t, first), objects(t, mustRun(t, req)))
}

func TestARememberedValueLastsWhileTheTemplateHasItsName(t *testing.T) {
	for _, name := range []string{`"db"`, `(print "d" "b")`} {
		body := header + "{{ if .parameters.on }}out: {{ remember " + name + " (randAlpha 20) }}{{ end }}"
		on := mustRun(t, render.Request{Body: body, Parameters: values{"on": true}})
		off := mustRun(t, render.Request{Body: body, Parameters: values{"on": false}, Generated: on.Generated})
		again := render.Request{Body: body, Parameters: values{"on": true}, Generated: off.Generated}
		assert.Equal(t, outOf(t, on), outOf(t, mustRun(t, again)))

		again.Rotation = "1"
		assert.NotEqual(t, outOf(t, on), outOf(t, mustRun(t, again)))
		assert.Nil(t, mustRun(t, render.Request{Body: header, Generated: off.Generated}).Generated)
	}
}

func TestMisusesOfRemember(t *testing.T) {
	for call, want := range map[string]string{
		`remember "db"`:                        "it takes a name and a value",
		`remember "db" 1 2`:                    "it takes a name and a value",
		`remember "" 1`:                        "a name that is not empty",
		`remember (list) 1`:                    "must be a string",
		`remember "db" (remember "db" uuidv4)`: "used in its own value",
		`remember "db" .parameters.missing`:    `no entry for key "missing"`,
		`fail (remember "db" (randAlpha 20))`:  "[generated]",
	} {
		err := errorOf(render.Request{Body: header + "out: {{ " + call + " }}"})
		require.ErrorContains(t, err, want, call)
		assert.Contains(t, err.Error(), "template line", call)
		assert.NotContains(t, err.Error(), "_hook", call)
	}
}

func TestRememberStoresNoLineBreakFromATenant(t *testing.T) {
	req := render.Request{Parameters: values{"text": "a\nb: c"}, Untrusted: []string{"text"}}
	req.Body = header + `out: {{ remember "text" .parameters.text | quote }}`
	assert.ErrorAs(t, errorOf(req), new(*render.InjectionError))

	req.Body = header + `out: {{ list .parameters.text (remember "key" (genPrivateKey "ecdsa")) (remember "key" "unused") | toJson }}`
	first := mustRun(t, req)
	req.Generated = first.Generated
	assert.Equal(t, outOf(t, first), outOf(t, mustRun(t, req)))
}

func TestAnAmbiguousEditMovesNoValue(t *testing.T) {
	whole := `{{ define "s" }}` + secret("{{ . }}", password) + "{{ end }}"
	for reason, c := range map[string]struct{ before, after string }{
		"a rename below a new object":   {secret("db", password), secret("x", password) + secret("z", password)},
		"a rename beside a removal":     {secret("db", password) + secret("cache", password), secret("x", password)},
		"a renamed use of a definition": {whole + `{{ template "s" "db" }}`, whole + `{{ template "s" "x" }}{{ template "s" "z" }}`},
	} {
		t.Run(reason, func(t *testing.T) {
			before := mustRun(t, render.Request{Body: c.before})
			after := mustRun(t, render.Request{Body: c.after, Generated: before.Generated})
			for _, value := range render.GeneratedValues(before.Generated) {
				assert.NotContains(t, render.GeneratedValues(after.Generated), value)
			}
		})
	}
}

func TestABetterMatchFurtherDownKeepsItsValue(t *testing.T) {
	before := mustRun(t, render.Request{Body: secret("db", password)})
	after := mustRun(t, render.Request{Generated: before.Generated, Body: secret("guest", password) +
		"{{- $p := randAlpha 20 }}" + secret("db", strings.Replace(password, "randAlpha 20", "$p", 1))})
	assert.Equal(t, fieldOf(t, before, "db/stringData"), fieldOf(t, after, "db/stringData"))
	assert.NotEqual(t, fieldOf(t, before, "db/stringData"), fieldOf(t, after, "guest/stringData"))
}
