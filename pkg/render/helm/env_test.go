package helm

import (
	"maps"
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

func withoutRepeats(env []any) (kept []any, warnings string) {
	container := map[string]any{"name": "c", "env": env}
	all := dropRepeatedEnv(&unstructured.Unstructured{Object: map[string]any{"containers": []any{container}}})
	kept, _ = container["env"].([]any)
	return kept, strings.Join(all, "\n")
}

func TestRepeatedEnvIsDropped(t *testing.T) {
	const plain, fallback = "the last entry is kept", "no longer serves as a fallback when the optional source is missing"
	const renamed = `is renamed "A_EARLIER_1"`
	for _, c := range []struct{ reason, env, want, warningEnd string }{
		{"the last entry counts", "A=1 B=x A=2", "B=x A=2", plain},
		{"a reference sees the entry before it", "A=1 B=$(A) A=2 C=$(A)", "B=1 A=2 C=$(A)", plain},
		{"an escaped reference is text", "A=1 B=$$(A) A=2", "B=$$(A) A=2", plain},
		{"a chain is followed", "A=1 A=$(A):x A=$(A):y", "A_EARLIER_2=1:x A=$(A_EARLIER_2):y", `"A_EARLIER_2"`},
		{"a chain may start in envFrom", "A=$(A):x A=$(A):y", "A_EARLIER_1=$(A):x A=$(A_EARLIER_1):y", renamed},
		{"two texts do not join to a reference", "A=$ B=$(A)(C) A=2", "A_EARLIER_1=$ B=$(A_EARLIER_1)(C) A=2", renamed},
		{"a source that nothing refers to goes", "A=@s A=2", "A=2", plain},
		{"a source that is referred to stays", "A=@s B=$(A) A=2", "A_EARLIER_1=@s B=$(A_EARLIER_1) A=2", renamed},
		{"an entry keeps its place", "A=$(C) C=1 B=$(A) A=2", "A_EARLIER_1=$(C) C=1 B=$(A_EARLIER_1) A=2", renamed},
		{"a new name is not in use", "A=@s A=$(A)$(A_EARLIER_1)", "A_EARLIER_1_=@s A=$(A_EARLIER_1_)$(A_EARLIER_1)", `"A_EARLIER_1_"`},
		{"an optional source loses its fallback", "A=1 A=@?s", "A=@?s", fallback},
		{"an optional source is no fallback for itself", "A=@?s A=@?s", "A=@?s", plain},
	} {
		got, warnings := withoutRepeats(envOf(strings.Fields(c.env)...))
		assert.Equal(t, envOf(strings.Fields(c.want)...), got, c.reason)
		assert.True(t, strings.HasSuffix(warnings, c.warningEnd), "%s: %s", c.reason, warnings)
	}
}

// environment gives the variables that a container would get. X is also in its envFrom, and every Secret exists.
func environment(env []any) map[string]string {
	variables := map[string]string{"X": "from envFrom"}
	for _, entry := range env {
		if text, isText := literalOf(entry); isText {
			variables[nameOf(entry)] = expand(text, variables)
		} else {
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
		kept, _ := withoutRepeats(env)
		require.Empty(t, repeatedNames(kept))
		got := environment(kept)
		maps.DeleteFunc(got, func(name, _ string) bool { return strings.Contains(name, "_EARLIER_") })
		require.Equal(t, environment(env), got)
	})
}
