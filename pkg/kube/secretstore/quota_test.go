package secretstore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuotaCountsWritesThatAreUnderWay(t *testing.T) {
	quota := NewQuota(3 * blockBytes)
	require.NoError(t, quota.reserve("first", "shop", 0, 2*blockBytes))
	assert.Equal(t, &QuotaError{Namespace: "shop", Limit: 3 * blockBytes}, quota.reserve("second", "shop", 0, 2*blockBytes))
	assert.NoError(t, quota.reserve("third", "blog", 0, 3*blockBytes), "each namespace has its own")
	assert.NoError(t, quota.reserve("large", "shop", 9*blockBytes, 9*blockBytes), "what does not grow is never refused")

	// No Secret shows up, as after a write that failed.
	quota.written("first")
	assert.NoError(t, quota.reserve("second", "shop", 0, 2*blockBytes))
}

func TestBothAPIsChargeTheSameNamespace(t *testing.T) {
	secrets := &Secrets{ownerAnnotation: recordOwner}
	for _, owner := range []string{"shop/app", "TemplateInstance:shop/app:helm"} {
		assert.Equal(t, "shop", secrets.namespaceOf(map[string]string{recordOwner: owner}))
	}
}
