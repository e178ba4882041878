package render_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

const pem = "-----BEGIN X-----\nabc\n-----END X-----\n"

func untrusted(body string, v any) render.Request {
	return render.Request{
		Body:       "{{ $v := .parameters.v }}" + header + "pem: {{ quote .parameters.pem }}\n" + body,
		Parameters: values{"v": v, "pem": pem}, Untrusted: []string{"v", "pem"},
	}
}

func TestLineBreaksCannotChangeStructure(t *testing.T) {
	type testCase struct {
		reason, body string
		value        any
	}
	cases := []testCase{
		{"an object", "out: {{ $v }}", "x\n---\napiVersion: v1\nkind: Evil\nmetadata: {name: e}"},
		{"a list item", "out:\n- {{ $v }}", "x\n- evil"},
		{"a key that overrides another", "a: 1\nout: {{ $v }}", "x #\na: evil"},
		{"a merge key", "out: {{ $v }}", "x #\n<<: {evil: 1}"},
		{"a key that swallows another", "out: {{ $v }}\nsafe: x'", "x #\nevil: '"},
		{"a way out of quotes", `out: "{{ $v }}"`, "x\" #\nevil: \"y"},
		{"a way out of a comment", "# {{ $v }}", "x\nevil: 1"},
		{"a way out of a block", "out: |\n  {{ $v }}", "x\nevil: 1"},
		{"a break that indent does not see", "out: |{{ nindent 2 $v }}", "x\revil: 1"},
		{"keys under nindent", "out:{{ nindent 2 $v }}", "a: 1\nevil: 2"},
		{"broken YAML", "out: {{ $v }}", "x\n   evil: 1"},
		{"a nested string", "out: {{ index $v.list 0 }}", values{"list": []any{"x\nevil: 1"}}},
		{"a map key", "{{ range $k, $_ := $v }}{{ $k }}: 1{{ end }}", values{"a: 1\nevil": ""}},
		{"an escape in JSON", "out: {{ (mustFromJson $v).a }}", `{"a": "x\nevil: 1"}`},
		{"base64", "out: {{ b64dec $v }}", base64.StdEncoding.EncodeToString([]byte("x\nevil: 1"))},
		{"a piece of a split", "out:{{ range splitList \"\\n\" $v }}\n- {{ . }}{{ end }}", "a\nb\revil: 1"},
		{"YAML that the template builds", `{{ printf "a: %s" $v | fromYaml | toYaml }}`, "x\nevil: 1"},
		{"YAML that the template parses", "out:{{ trim $v | fromYaml | toYaml | nindent 2 }}", "a: 1\nevil: 2\n"},
		{"a YAML list that the template parses", "out: {{ fromYaml $v | toJson }}", "- a\n- evil"},
		{"lines as items", "out:{{ range splitList \"\\n\" $v }}\n- {{ quote . }}{{ end }}", "a\nevil"},
		{"lines as keys", "{{ range split \"\\n\" $v }}{{ . }}: 1\n{{ end }}", "a\nevil"},
		{"lines as objects", "{{ range regexSplit \"\\n\" $v -1 }}\n---\n{apiVersion: v1, kind: X, metadata: {name: {{ quote . }} }}{{ end }}", "a\nevil"},
		{"lines that a pattern finds", `out: {{ regexFindAll ".+" $v -1 | toJson }}`, "a\nevil"},
		{"lines that were encoded", `out: {{ b64dec $v | splitList "\n" | toJson }}`, base64.StdEncoding.EncodeToString([]byte("a\nevil"))},
		{"tpl", "out: {{ tpl $v . }}", `x{{ "\n" }}evil: 1`},
		{"a generator's echo", `out: {{ htpasswd $v "p" }}`, "x\n- evil"},
	}
	for _, lineBreak := range []string{"\n", "\r", "\r\n", "\u0085", "\u2028", "\u2029"} {
		cases = append(cases, testCase{fmt.Sprintf("a key after %+q", lineBreak), "out: {{ $v }}", "x" + lineBreak + "evil: 1"})
	}
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			_, err := render.Run(untrusted(c.body, c.value), render.Limits{})
			var injection *render.InjectionError
			require.ErrorAs(t, err, &injection)
			assert.Equal(t, []string{"v"}, injection.Parameters)
			assert.Contains(t, err.Error(), "raw: true")
			assert.NotContains(t, err.Error(), "evil")
		})
	}
}

func TestHarmlessLineBreaksWork(t *testing.T) {
	for _, c := range []struct {
		reason, body string
		value, want  any
	}{
		{"quote", "out: {{ quote $v }}", pem, pem},
		{"nindent", "out: |{{ nindent 2 $v }}", pem, pem},
		{"a block that starts with a break", "out: |{{ nindent 2 $v }}\n  end", "\na", "\na\nend"},
		{"toYaml", "out:{{ toYaml $v | nindent 2 }}\n", values{"a\nb": pem}, values{"a\nb": pem}},
		{"b64enc", "out: {{ b64enc $v }}", "a\n", "YQo="},
		{"a trailing break", "out: {{ $v }}", "a\n", "a"},
		{"JSON", "out:{{ mustFromJson $v | toYaml | nindent 2 }}", "{\n\"a\": [1]\n}", values{"a": []any{int64(1)}}},
		{"YAML whose line breaks mean nothing", "out: {{ fromYaml $v | toJson }}", "{a: 1,\n b: 2}\n", values{"a": int64(1), "b": int64(2)}},
		{"a block in YAML that the template builds", `{{ printf "out: |%s" (nindent 2 $v) | fromYaml | toYaml }}` + "\n", pem, pem},
		{"lines that the template joins", `out: {{ splitList "\n" $v | join "," }}`, "a\nb", "a,b"},
		{"lines that stay in a block", "out: |{{ range splitList \"\\n\" $v }}\n  {{ . }}{{ end }}", pem, pem},
		{"a split at commas", `out: {{ splitList "," $v | toJson }}`, "a\nb,c", []any{"a\nb", "c"}},
		{"the template's own printf", `{{ printf "a: 1\nout: %q" $v }}`, pem, pem},
		{"a check of the lines", `{{ if not (regexMatch "(?m)^abc$" $v) }}{{ fail "no" }}{{ end }}out: ok`, pem, "ok"},
		{"a key made from a hash", "{{ sha256sum $v }}: 1\nout: ok", pem, "ok"},
		{"a key made by a generator", "{{ randAlpha 9 }}: 1\nout: ok", pem, "ok"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			assert.Equal(t, c.want, objects(t, mustRun(t, untrusted(c.body, c.value)))[0]["out"])
		})
	}
}

func TestAnUntrustedKeyCanSign(t *testing.T) {
	key := objects(t, mustRun(t, render.Request{Body: header + `out: {{ genPrivateKey "ecdsa" | quote }}`}))[0]["out"]
	body := `{{ $ca := genCAWithKey "ca" 1 $v }}out: {{ (buildCustomCert (b64enc $ca.Cert) (b64enc $v)).Cert | quote }}`
	assert.Contains(t, objects(t, mustRun(t, untrusted(body, key)))[0]["out"], "BEGIN CERTIFICATE")
}

func TestTrustedParametersMayAddKeys(t *testing.T) {
	req := untrusted("{{ $v }}", "a: 1\nout: 2")
	req.Untrusted = []string{"pem"}
	assert.Equal(t, int64(2), objects(t, mustRun(t, req))[0]["out"])
}

func TestATemplatesOwnMistakeIsNoInjection(t *testing.T) {
	_, err := render.Run(untrusted("a: b: c", pem), render.Limits{})
	assert.ErrorContains(t, err, "document 1, line 5: invalid YAML")
}
