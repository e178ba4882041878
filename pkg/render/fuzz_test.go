package render_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

// FuzzUntrustedValue puts one value wherever a template might, and expects the template's own keys or an error.
func FuzzUntrustedValue(f *testing.F) {
	bodies := []string{
		"out: {{ $v }}", `out: "{{ $v }}"`, "out: '{{ $v }}'", "out: {{ quote $v }}", "out: |{{ nindent 2 $v }}", "out: 1 # {{ $v }}",
	}
	for i := range bodies {
		f.Add(uint8(i), "x\" #\nevil: '\u2028---")
		f.Add(uint8(i), "plain")
	}
	f.Fuzz(func(t *testing.T, choice uint8, value string) {
		result, err := render.Run(untrusted(bodies[int(choice)%len(bodies)], value), render.Limits{})
		if err != nil {
			return
		}
		rendered := objects(t, result)
		require.Len(t, rendered, 1)
		require.Equal(t, []string{"apiVersion", "kind", "metadata", "out", "pem"}, slices.Sorted(maps.Keys(rendered[0])))
	})
}
