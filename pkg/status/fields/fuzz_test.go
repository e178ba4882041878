package fields

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// FuzzCondition runs a condition's path. Templates are only parsed, since running one needs a worker.
func FuzzCondition(f *testing.F) {
	f.Add("spec.list[1]", "^b")
	f.Add(`.parameters.map["a"]`, `{{ with .spec }}{{ index . "text" }}{{ end }}`)
	f.Add(`{{ range $k, $v := .children }}{{ $v.status }}{{ end }}`, "")
	f.Fuzz(func(t *testing.T, field, pattern string) {
		plan, err := Compile(nil, []v2alpha1.StatusField{{Path: "a", Value: "x", When: []v2alpha1.FieldCondition{{Field: field, Regex: new(pattern)}}}})
		if err != nil {
			return
		}
		input := *plan.SyntaxCheck()
		if !isTemplate(field) && !isTemplate(pattern) {
			input = inputOf(t, "{}", someParameters)
			input.Fields = plan.Fields
		}
		first := Evaluate(input)
		require.Equal(t, first, Evaluate(input), "a second reconcile would write status again")
	})
}
