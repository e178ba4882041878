package manifest_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

func FuzzParse(f *testing.F) {
	const object = "apiVersion: v1\nkind: A\nmetadata: {name: a}\n"
	for _, seed := range []string{
		object,
		"\ufeff%YAML 1.1\r\n--- # note\r\n" + object + "...\n---\n",
		object + "a: &x {b: [1, 0x1f, 1e3, yes, ~]}\nc: {<<: *x}\nd: |\n  --- \u2028e: !!binary /w==\n",
		`{"apiVersion": "v1", "kind": "AList", "items": [{"metadata": {"name": "\ud83d\ude00"}}]} {"kind": "List"}`,
		"a: *none\n---\n[{a: b}: c]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := manifest.Decode(text); err != nil {
			require.Regexp(t, `^line [1-9]\d*: `, err.Error())
		}
		if _, err := manifest.Outline(text); err != nil {
			require.Regexp(t, `^document [1-9]\d*: `, err.Error())
		}
		documents, err := manifest.Parse(text, 100)
		if err != nil {
			require.Regexp(t, `^document [1-9]\d*, line [1-9]\d*: `, err.Error())
			return
		}
		for _, d := range documents {
			// DeepCopy panics at a type that JSON does not have.
			encoded, err := json.Marshal(d.Object.DeepCopy().Object)
			require.NoError(t, err)
			again, err := manifest.Parse(encoded, 0)
			require.NoError(t, err, "%s", encoded)
			require.Len(t, again, 1)
		}
	})
}
