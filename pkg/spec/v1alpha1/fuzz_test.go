package v1alpha1

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func FuzzSubstitution(f *testing.F) {
	f.Add("${A}-$${B} ${namespace.metadata.labels.env}", "x")
	f.Add("${{A}}", `{a: &a ["\x7b{"], b: *a}`)
	f.Add("{${A}${{A}}", "{")
	f.Fuzz(func(t *testing.T, text, value string) {
		if !utf8.ValidString(text + " " + value) {
			return // The API server stores no such string.
		}
		template := &v1alpha1.Template{Parameters: []v1alpha1.TemplateParameter{{Name: "A"}}}
		values, err := resolve(template, []v1alpha1.Parameter{{Name: "A", Value: value}}, namespace)
		require.NoError(t, err)
		result, err := (&substitution{values: values, limit: 1 << 20, forChart: true}).scalar(text)
		if err != nil {
			return
		}
		if !strings.Contains(text, "${") {
			require.Equal(t, text, result)
		}
		if !strings.Contains(text, actionStart) || text == "${{A}}" {
			require.NotContains(t, string(object.Encode(result)), actionStart, "a value brought an action into a chart")
		}
	})
}
