package apply

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func TestNullIsHashedAsBlankAsInEarlierReleases(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {x: %[1]s}, annotations: {x: %[1]s}}, stringData: {x: %[1]s}}"
	null, blank := prepareOne(t, fmt.Sprintf(secret, "null")), prepareOne(t, fmt.Sprintf(secret, `""`))
	assert.Equal(t, string(object.Encode(blank.body.Object)), string(object.Encode(null.body.Object)))

	sent, err := null.fitted(t.Context(), null.body)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"x": nil}, sent.Object["data"])
	assert.Equal(t, blank.body, null.body, "fitting leaves the body as it is")
}

func TestNullDeletionPolicyIsNone(t *testing.T) {
	o := prepareOne(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {templates.v2.stakater.com/deletion-policy: }}}")
	assert.NoError(t, o.Err)
}
