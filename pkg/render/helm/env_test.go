package helm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

// envOf reads entries such as A=1. A value that starts with @ names a Secret, and one with @? an optional Secret.
func envOf(entries ...string) (env []any) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		fields := map[string]any{"name": name, "value": value}
		if secret, isSource := strings.CutPrefix(value, "@"); isSource {
			reference := map[string]any{"name": secret, "optional": strings.HasPrefix(secret, "?")}
			fields = map[string]any{"name": name, "valueFrom": map[string]any{"secretKeyRef": reference}}
		}
		env = append(env, fields)
	}
	return env
}

func withoutRepeats(env []any) ([]any, error) {
	container := map[string]any{"name": "c", "env": env}
	_, err := dropRepeatedEnv(&unstructured.Unstructured{Object: map[string]any{"containers": []any{container}}})
	kept, _ := container["env"].([]any)
	return kept, err
}

func TestRepeatedEnvIsDropped(t *testing.T) {
	for _, c := range []struct{ reason, env, want, refusal string }{
		{"the last entry counts", "A=1 B=x A=2", "B=x A=2", ""},
		{"a reference sees the entry before it", "A=1 B=$(A) A=2 C=$(A)", "B=1 A=2 C=$(A)", ""},
		{"an escaped reference is text", "A=1 B=$$(A) A=2", "B=$$(A) A=2", ""},
		{"a chain is followed", "A=1 A=$(A):x A=$(A):y", "A=1:x:y", ""},
		{"a chain may start in envFrom", "A=$(A):x A=$(A):y", "A=$(A):x:y", ""},
		{"two texts do not join to a reference", "C=x A=$ B=$(A)(C) A=2", "C=x B=$$(C) A=2", ""},
		{"a source that nothing refers to goes", "A=@s A=2", "A=2", ""},
		{"a source that is read again stays where it was first", "A=@s B=$(A) A=@s", "A=@s B=$(A)", ""},
		{"a source's value is not known", "A=@s B=$(A) A=2", "", `"B" refers to an earlier entry whose value is not in the chart`},
		{"a moved reference would see another value", "A=$(C) C=1 B=$(A) A=2", "", `that is made before "C" is set`},
		{"an optional source falls back", "A=1 A=@?s", "", "optional source is missing"},
	} {
		got, err := withoutRepeats(envOf(strings.Fields(c.env)...))
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal, c.reason)
		} else if assert.NoError(t, err, c.reason) {
			assert.Equal(t, envOf(strings.Fields(c.want)...), got, c.reason)
		}
	}
}

// environment gives the variables that a container would get. X is also in its envFrom, and no optional Secret exists.
func environment(env []any) map[string]string {
	variables := map[string]string{"X": "from envFrom"}
	for _, entry := range env {
		if text, isText := literalOf(entry); isText {
			variables[nameOf(entry)] = expand(text, variables)
		} else if !isOptional(entry) {
			variables[nameOf(entry)] = "$(A) from a Secret"
		}
	}
	return variables
}

func expand(text string, variables map[string]string) string {
	before, rest, found := strings.Cut(text, "$")
	if !found {
		return text
	}
	if rest, escaped := strings.CutPrefix(rest, "$"); escaped {
		return before + "$" + expand(rest, variables)
	}
	name, after, closed := strings.Cut(rest, ")")
	if !closed || !strings.HasPrefix(name, "(") {
		return before + "$" + expand(rest, variables)
	}
	value, set := variables[name[1:]]
	if !set {
		value = "$" + name + ")"
	}
	return before + value + expand(after, variables)
}

func TestDroppingRepeatedEnvNeverChangesTheEnvironment(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"$(A)", "$(B)", "$(X)", "$", "$$", "$(", "(", ")", "A", "1"}), 0, 4)
	values := rapid.OneOf(rapid.Map(pieces, func(all []string) string { return strings.Join(all, "") }), rapid.SampledFrom([]string{"@s", "@?s", "1"}))
	entries := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"A=", "B=", "X="}).Draw(t, "name") + values.Draw(t, "value")
	})
	rapid.Check(t, func(t *rapid.T) {
		env := envOf(rapid.SliceOfN(entries, 2, 7).Draw(t, "env")...)
		kept, err := withoutRepeats(env)
		if err != nil {
			require.ErrorContains(t, err, "more than once")
			return
		}
		require.Empty(t, repeatedNames(kept))
		require.Equal(t, environment(env), environment(kept))
	})
}
