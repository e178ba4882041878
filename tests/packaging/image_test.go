package packaging

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// This only reads the Dockerfile, which tests/cluster builds and runs.
func TestDockerfileIsMultiArchStaticAndNonRoot(t *testing.T) {
	build, image, found := strings.Cut(read(t, "Dockerfile"), "\nFROM scratch\n")
	require.True(t, found)
	assert.Contains(t, build, "FROM --platform=$BUILDPLATFORM ")
	assert.Contains(t, build, `hack/build-static.sh "$TARGETOS" "$TARGETARCH" `)
	assert.Regexp(t, `(?m)^USER [1-9][0-9]*:`, image, "runAsNonRoot refuses a name")
	assert.Contains(t, image, `ENTRYPOINT ["/template-operator"]`, "the Deployment gives only arguments")
}
