package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/generated"
)

func liveSecret(keys map[string]string) *render.Live {
	data := map[string][]byte{}
	for key, value := range keys {
		data[key] = []byte(value)
	}
	return &render.Live{Namespace: "team", Secrets: []render.LiveSecret{{Namespace: "team", Name: "a", Data: data, TakeBack: true}}}
}

func conflictingKeys(result *render.Result) (keys []string) {
	for _, conflict := range result.Conflicts {
		keys = append(keys, conflict.Key)
	}
	return keys
}

func TestWhichLiveValuesAreTakenBack(t *testing.T) {
	const uuid = "3f2b8c1e-9d4a-4b6f-8a21-5c7e0d9f1a3b"
	for _, c := range []struct {
		call, live string
		taken      bool
	}{
		{"randAlphaNum 8", "abcDEF12", true},
		{"randAlpha 8", "abcdEFGH", true},
		{"randNumeric 8", "01234567", true},
		{"uuidv4", uuid, true},
		{`remember "a" (randAlphaNum 8)`, "abcDEF12", true},
		{"randAlphaNum 8", "abcDEF1", false},
		{"randAlphaNum 8", "abcDEF123", false},
		{"randAlphaNum 8", "abcDEF1\n", false},
		{"randAlphaNum 8", "abc: DEF", false},
		{"randAlphaNum 8", "abcdefé", false},
		{"randAlpha 8", "abcDEF12", false},
		{"randNumeric 8", "0123456a", false},
		{"uuidv4", strings.Replace(uuid, "-4", "-1", 1), false},
		{"randAscii 8", "abcDEF12", false},
		{"randBytes 6", "abcDEF12", false},
		{"randInt 10000000 20000000", "21234567", false},
		{"randInt 0 2", "2", false},
		{"randAlphaNum 40 | lower", strings.Repeat("a", 40), false},
		{"randAlphaNum 30 | trunc 20", strings.Repeat("a", 20), false},
		{`randAlphaNum 8 | printf "u%s"`, "uabcDEF12", false},
		{`remember "a" (randAlphaNum 8 | sha1sum)`, strings.Repeat("a", 40), false},
	} {
		t.Run(c.call+" "+c.live, func(t *testing.T) {
			req := render.Request{Body: secret("a", "stringData:\n  k: {{ "+c.call+" | quote }}"), Live: liveSecret(map[string]string{"k": c.live})}
			result := mustRun(t, req)
			if !c.taken {
				assert.Equal(t, []string{"k"}, conflictingKeys(result))
				return
			}
			assert.Empty(t, result.Conflicts)
			req.Live, req.Generated = nil, result.Generated
			assert.Equal(t, c.live, fieldOf(t, mustRun(t, req), "a/stringData/k"), "the record has it")
		})
	}
}

func TestOnlyKeysWithANewValueConflict(t *testing.T) {
	const before = "stringData:\n  old: {{ randBytes 9 | quote }}\n  longer: {{ randBytes 9 | quote }}\n  edited: before"
	record := mustRun(t, render.Request{Body: secret("a", before)}).Generated
	result := mustRun(t, render.Request{Generated: record, Body: "{{ $p := randAlpha 9 }}" + secret("a", `stringData:
  old: {{ randBytes 9 | quote }}
  longer: {{ randBytes 12 | quote }}
  edited: after
  absent: {{ randBytes 9 | quote }}
  empty: {{ randBytes 9 | quote }}
  first: {{ $p }}
  second: {{ $p }}
  hash: {{ bcrypt $p | quote }}`), Live: liveSecret(map[string]string{
		"old": "drifted", "longer": "shorter", "edited": "before", "empty": "", "first": "abcdefghi", "second": "abcdefghi", "hash": "of another",
	})})
	assert.Equal(t, []string{"hash"}, conflictingKeys(result))
}

func TestOneValueCannotBeTakenBackFromKeysThatDiffer(t *testing.T) {
	body := "{{ $p := randAlpha 9 }}" + secret("a", "stringData: {j: {{ $p }}, k: {{ $p }} }")
	result := mustRun(t, render.Request{Body: body, Live: liveSecret(map[string]string{"j": "abcdefghi", "k": "ihgfedcba"})})
	assert.Len(t, result.Conflicts, 1)
}

func TestAValueThatIsTakenBackKeepsWhatWasMadeFromIt(t *testing.T) {
	const uses = "stringData:\n  password: {{ $p }}\n  auth: {{ htpasswd `user` $p | quote }}"
	before := mustRun(t, render.Request{Body: "{{ $p := randAlpha 9 }}" + secret("a", uses)})
	live := map[string]string{}
	for key, value := range fieldOf(t, before, "a/stringData").(values) {
		live[key] = value.(string)
	}
	after := mustRun(t, render.Request{
		Body: `{{ define "p" }}{{ randAlpha 9 }}{{ end }}{{ $p := include "p" . }}` + secret("a", uses), Generated: before.Generated, Live: liveSecret(live),
	})
	assert.Empty(t, after.Conflicts)
	assert.Equal(t, objects(t, before), objects(t, after))
	assert.Equal(t, render.GeneratedValues(before.Generated), render.GeneratedValues(after.Generated))
}

func TestEarlierRecordsServeUntilTheyAreDropped(t *testing.T) {
	req := render.Request{Body: secret("a", "now: {{ now.UnixNano }}\n"+password)}
	first := mustRun(t, req)
	stored := first.Generated
	for _, edit := range []string{header, secret("b", password), secret("a", "stringData:\n  password: {{ randAlpha 21 }}")} {
		edited := mustRun(t, render.Request{Body: edit, Generated: stored})
		assert.NotContains(t, render.GeneratedValues(edited.Generated), fieldOf(t, first, "a/stringData/password"))
		keep := func() []byte {
			return generated.Join(append([]generated.Layer{{Record: edited.Generated}}, generated.Split(stored, "")...))
		}
		stored = keep()
		assert.Equal(t, stored, keep(), "a retry stores nothing new")
	}
	req.Generated = stored
	reverted := mustRun(t, req)
	assert.Equal(t, objects(t, first), objects(t, reverted))
	assert.Equal(t, first.Generated, reverted.Generated)
}

func TestEarlierRecordsFitInASecret(t *testing.T) {
	large := func(length string) generated.Layer {
		return generated.Layer{Record: mustRun(t, render.Request{Body: "{{ $_ := randAlpha " + length + " }}"}).Generated}
	}
	latest, between, clean := large("300000"), large("300001"), large("300002")
	assert.Equal(t, []generated.Layer{latest, clean}, generated.Split(generated.Join([]generated.Layer{latest, between, clean}), ""))
}
