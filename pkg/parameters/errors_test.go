package parameters

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestAnErrorLeadsToEachParameterAndItsCause(t *testing.T) {
	definitions, err := Define([]v2alpha1.TemplateParameterDefinition{{Name: "host"}, {Name: "size", Required: true}})
	require.NoError(t, err)
	denied := errors.New("denied")
	_, err = definitions.Resolve([]v2alpha1.TemplateParameter{{Name: "host", ValueFrom: &v2alpha1.ValueFrom{}}},
		func(Request) (any, error) { return nil, &SourceError{Err: denied} })

	require.ErrorIs(t, err, denied)
	require.ErrorIs(t, err, ErrRequired)
	assert.EqualError(t, err, `parameter "host": denied; parameter "size": is required; add it to spec.parameters`)
}
