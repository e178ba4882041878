package parameters

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func FuzzConvert(f *testing.F) {
	for _, seed := range []string{" True", "-1.5e3", "9007199254740993", `{"a": [1, null]}`, "- &a {b: 1}\n- <<: *a\n---\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, declared := range []v2alpha1.ParameterType{
			v2alpha1.ParameterTypeNumber, v2alpha1.ParameterTypeBool, v2alpha1.ParameterTypeArray, v2alpha1.ParameterTypeObject,
		} {
			if value, err := convert(text, declared); err == nil {
				require.NotPanics(t, func() { runtime.DeepCopyJSONValue(value) }, "it has only JSON's types")
				again, err := convert(value, declared)
				if _, isFloat := value.(float64); !isFloat {
					require.NoError(t, err)
					require.Equal(t, value, again, "a value of the right type stays as it is")
				}
			}
		}
	})
}
