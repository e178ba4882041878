package render_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

func secret(name, body string) string {
	return "\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\n" + body + "\n"
}

const password = "stringData:\n  password: {{ randAlpha 20 }}"

// fieldOf finds a value by its object's name and then its keys, or the names of its list items.
func fieldOf(t *testing.T, result *render.Result, path string) any {
	t.Helper()
	name, rest, _ := strings.Cut(path, "/")
	var found any
	for _, object := range objects(t, result) {
		if object["metadata"].(values)["name"] == name {
			found = object
		}
	}
	for key := range strings.SplitSeq(rest, "/") {
		items, isList := found.([]any)
		if !isList {
			require.NotNil(t, found, path)
			found = found.(values)[key]
		}
		for _, item := range items {
			if item.(values)["name"] == key {
				found = item
			}
		}
	}
	require.NotEmpty(t, found, path)
	return found
}

func TestEveryGeneratorRepeatsItsValue(t *testing.T) {
	req := render.Request{Body: header + `{{ $key := genPrivateKey "ecdsa" }}{{ $ca := genCA "ca" 1 }}
out: {{ list (randAlphaNum 9) (randAlpha 9) (randAscii 9) (randNumeric 9) (randBytes 9) (randInt 0 1000000000) uuidv4
  (shuffle "abcdefghijkl") (bcrypt "p") (htpasswd "u" "p") (encryptAES "p" "t") $key $ca (genCAWithKey "c" 1 $key)
  (genSelfSignedCert "c" nil nil 1) (genSelfSignedCertWithKey "c" nil nil 1 $key) (genSignedCert "c" nil (list "x") 1 $ca)
  (genSignedCertWithKey "c" nil nil 1 $ca $key) (tpl "{{ uuidv4 }}" .) now now.UnixNano (date "05.000000000" "") | toJson }}`}
	first := mustRun(t, req)
	req.Generated = first.Generated
	second := mustRun(t, req)
	assert.Equal(t, objects(t, first), objects(t, second))
	assert.Equal(t, first.Generated, second.Generated)

	req.Body += "\nmore: {{ (genSignedCert \"new\" nil nil 1 $ca).Cert | quote }}"
	assert.Contains(t, fieldOf(t, mustRun(t, req), "thing/more"), "BEGIN CERTIFICATE", "a recorded CA has the type that signing needs")
}

func TestValuesSurviveEdits(t *testing.T) {
	const inA = "a/stringData/password"
	const declare, use = "{{- $pw := randAlpha 20 }}", "stringData:\n  password: {{ $pw }}"
	const helper = `{{ define "pw" }}{{ randAlpha 20 }}{{ end }}`
	env := func(name string) string { return "\n- value: {{ randAlpha 20 }}\n  name: " + name }
	whole := `{{ define "s" }}` + secret("{{ . }}", password) + "{{ end }}"
	for _, c := range []struct{ reason, before, after, was, is, fresh string }{
		{"a new key above", secret("a", password), secret("a", "stringData:\n  token: {{ randAlpha 20 }}\n  password: {{ randAlpha 20 }}"), inA, inA, "a/stringData/token"},
		{"the same key in a new object above", secret("a", password), secret("b", password) + secret("a", password), inA, inA, "b/stringData/password"},
		{"the same key under a new parent", secret("a", password), secret("a", "other:\n  password: {{ randAlpha 20 }}\n"+password), inA, inA, "a/other/password"},
		{"the same variable above", declare + secret("a", use), declare + secret("b", use) + declare + secret("a", use), inA, inA, "b/stringData/password"},
		{"an earlier use of the variable", declare + secret("a", use), declare + secret("b", "x: {{ $pw }}") + secret("a", use), inA, inA, ""},
		{"a move into a variable", secret("a", password), declare + secret("a", use), inA, inA, ""},
		{"a new filter", secret("a", password), secret("a", "stringData:\n  password: {{ randAlpha 20 | quote }}"), inA, inA, ""},
		{"a renamed object", secret("a", password), secret("b", password), inA, "b/stringData/password", ""},
		{"a new list item above", secret("a", "env:"+env("A")), secret("a", "env:"+env("B")+env("A")), "a/env/A/value", "a/env/A/value", "a/env/B/value"},
		{"an unprinted call on the same line", secret("a", "f: |\n  k={{ randAlpha 20 }}"), secret("a", "f: |\n  {{ $_ := randAlpha 20 }}k={{ randAlpha 20 }}"), "a/f", "a/f", ""},
		{"a new flow key", secret("a", "d: {k: {{ randAlpha 20 }} }"), secret("a", "d: {j: {{ randAlpha 20 }}, k: {{ randAlpha 20 }} }"), "a/d/k", "a/d/k", "a/d/j"},
		{"a new dict key", secret("a", `d: {{ dict "k" (randAlpha 20) | toJson }}`), secret("a", `d: {{ dict "j" (randAlpha 20) "k" (randAlpha 20) | toJson }}`), "a/d/k", "a/d/k", "a/d/j"},
		{"a new use of a helper", helper + secret("a", `k: {{ include "pw" . }}`), helper + secret("a", "j: {{ include \"pw\" . }}\nk: {{ include \"pw\" . }}"), "a/k", "a/k", "a/j"},
		{"a new use of a whole object", whole + `{{ template "s" "a" }}`, whole + `{{ template "s" "b" }}{{ template "s" "a" }}`, inA, inA, "b/stringData/password"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			before := mustRun(t, render.Request{Body: c.before})
			after := mustRun(t, render.Request{Body: c.after, Generated: before.Generated})
			assert.Equal(t, fieldOf(t, before, c.was), fieldOf(t, after, c.is))
			if c.fresh != "" {
				assert.NotEqual(t, fieldOf(t, after, c.is), fieldOf(t, after, c.fresh))
			}
			assert.Equal(t, after.Generated, mustRun(t, render.Request{Body: c.after, Generated: after.Generated}).Generated)
		})
	}
}

func TestValuesSurviveARenamedParameter(t *testing.T) {
	for _, name := range []string{
		"{{ .parameters.app }}", `{{ index .parameters "app" }}`, "{{ with .parameters }}{{ .app | lower }}{{ end }}", "{{ $.parameters.app }}{{ .instance.name }}",
	} {
		// Without the alias, this edit would rename two objects that have the same call and key.
		body := secret(name+"-a", password) + secret(name+"-b", password+"\n  {{ .parameters.app }}: {{ uuidv4 }}")
		before := mustRun(t, render.Request{Body: body, Parameters: values{"app": "shop"}})
		renamed := render.Request{Body: strings.ReplaceAll(body, "app", "name"), Parameters: values{"name": "shop"}, Generated: before.Generated}
		assert.NotEqual(t, objects(t, before), objects(t, mustRun(t, renamed)), name)
		renamed.Aliases = map[string]string{"app": "name", "older": "name"}
		after := mustRun(t, renamed)
		assert.Equal(t, objects(t, before), objects(t, after), name)
		renamed.Aliases, renamed.Generated = nil, after.Generated
		assert.Equal(t, objects(t, before), objects(t, mustRun(t, renamed)), "the alias may go later")
	}
}

func TestValuesFollowTheirLoopItem(t *testing.T) {
	for _, c := range []struct {
		reason, name  string
		before, after any
	}{
		{"a string is its own name", "{{ $v }}", []any{"b"}, []any{"a", "b"}},
		{"a map's entry has its key", "{{ $k }}", values{"b": "1"}, values{"a": "1", "b": "2"}},
		{"other fields may change", "{{ $v.name }}", []any{values{"name": "b", "size": "1"}}, []any{values{"name": "a"}, values{"name": "b", "size": "2"}}},
		{"any field can give the name", "{{ $v.db | lower }}", []any{values{"db": "b", "size": "1"}}, []any{values{"db": "a"}, values{"db": "b", "size": "2"}}},
		{
			"an object has its metadata", "{{ $v.metadata.name }}", []any{values{"metadata": values{"name": "b", "resourceVersion": "1"}}},
			[]any{values{"metadata": values{"name": "a"}}, values{"metadata": values{"name": "b", "resourceVersion": "2"}}},
		},
	} {
		t.Run(c.reason, func(t *testing.T) {
			body := "{{ range $k, $v := .parameters.items }}" + secret(c.name, password) + "{{ end }}"
			before := mustRun(t, render.Request{Body: body, Parameters: values{"items": c.before}})
			after := mustRun(t, render.Request{Body: body, Parameters: values{"items": c.after}, Generated: before.Generated})
			assert.Equal(t, fieldOf(t, before, "b/stringData"), fieldOf(t, after, "b/stringData"))
			assert.NotEqual(t, fieldOf(t, after, "a/stringData"), fieldOf(t, after, "b/stringData"))
		})
	}
}

func TestAValueOutlastsItsCondition(t *testing.T) {
	body := "{{ if .parameters.on }}" + secret("a", password) + "{{ else }}" + secret("b", password) + "{{ end }}"
	on := mustRun(t, render.Request{Body: body, Parameters: values{"on": true}})
	off := mustRun(t, render.Request{Body: body, Parameters: values{"on": false}, Generated: on.Generated})
	assert.NotEqual(t, fieldOf(t, on, "a/stringData"), fieldOf(t, off, "b/stringData"))
	again := mustRun(t, render.Request{Body: body, Parameters: values{"on": true}, Generated: off.Generated})
	assert.Equal(t, objects(t, on), objects(t, again))
	assert.Equal(t, off.Generated, again.Generated)
	assert.Nil(t, mustRun(t, render.Request{Body: header, Generated: again.Generated}).Generated, "the calls are gone")
}

func TestNewArgumentsGiveANewValue(t *testing.T) {
	body := secret("a", "k: {{ randAlpha .parameters.n }}")
	short := mustRun(t, render.Request{Body: body, Parameters: values{"n": int64(8)}})
	long := mustRun(t, render.Request{Body: body, Parameters: values{"n": int64(9)}, Generated: short.Generated})
	assert.Len(t, fieldOf(t, long, "a/k"), 9)
	assert.Equal(t, []string{fieldOf(t, long, "a/k").(string)}, render.GeneratedValues(long.Generated))
}

func TestRotation(t *testing.T) {
	last := mustRun(t, render.Request{Body: secret("a", password)})
	for _, c := range []struct {
		reason, rotation string
		rotates          bool
	}{
		{"a first value", "1", true},
		{"the same value", "1", false},
		{"a removed annotation is no new value", "", false},
		{"nor is its return", "1", false},
		{"a new value", "2", true},
	} {
		next := mustRun(t, render.Request{Body: secret("a", password), Generated: last.Generated, Rotation: c.rotation})
		assert.Equal(t, c.rotates, !assert.ObjectsAreEqual(objects(t, last), objects(t, next)), c.reason)
		last = next
	}
}

func TestTheClockMovesWithTheInputs(t *testing.T) {
	req := render.Request{Body: secret("a", "now: {{ now.UnixNano }}\n"+password)}
	first := mustRun(t, req)
	req.Generated, req.Parameters = first.Generated, values{"other": "x"}
	second := mustRun(t, req)
	assert.NotEqual(t, fieldOf(t, first, "a/now"), fieldOf(t, second, "a/now"))
	assert.Equal(t, fieldOf(t, first, "a/stringData"), fieldOf(t, second, "a/stringData"))
}

func TestTheRecordIsBounded(t *testing.T) {
	req := render.Request{Body: "{{ range .parameters.n }}{{ $_ := randAlpha 1000 }}{{ end }}", Parameters: values{"n": int64(500)}}
	full := mustRun(t, req)
	req.Generated, req.Parameters = full.Generated, values{"n": int64(1)}
	shrunk := mustRun(t, req)
	assert.Less(t, len(shrunk.Generated), 130<<10)
	req.Generated = shrunk.Generated
	assert.Equal(t, shrunk.Generated, mustRun(t, req).Generated)

	req.Parameters = values{"n": int64(1000)}
	_, err := render.Run(req, render.Limits{})
	assert.ErrorContains(t, err, "limit of 960 KiB")
}

func TestAnUnreadableRecordRotatesNothing(t *testing.T) {
	for record, want := range map[string]string{"{": "is damaged", `{"version":1,"entries":[null]}`: "is damaged", `{"version":3}`: "has version 3"} {
		_, err := render.Run(render.Request{Body: secret("a", password), Generated: []byte(record)}, render.Limits{})
		assert.ErrorContains(t, err, want)
		assert.Empty(t, render.GeneratedValues([]byte(record)))
	}
}

// Clusters hold records like this one. If the test fails, an upgrade would replace their passwords:
// fix the code, and never the files. The key in them was made for this test and protects nothing.
func TestAVersion1RecordStillReads(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		return data
	}
	record := read("record-v1.json")
	result := mustRun(t, render.Request{
		Body: string(read("record-v1.tmpl")), Generated: record, Rotation: "first",
		Parameters: values{"users": []any{values{"name": "a"}, values{"name": "b"}}},
		Instance:   render.Instance{Name: "app", Namespace: "team"},
	})
	assert.Equal(t, string(record), string(result.Generated))
	assert.Equal(t, objects(t, mustRun(t, render.Request{Body: string(read("record-v1.yaml"))})), objects(t, result))
	assert.Len(t, render.GeneratedValues(record), 7)
}
