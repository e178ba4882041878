package framework

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Sample returns a file in config/samples. replacements holds pairs of a text that it must have, and what takes its place.
func Sample(t *testing.T, path string, replacements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(Cluster.Root, "config/samples", path))
	require.NoError(t, err)
	for i := 0; i < len(replacements); i += 2 {
		require.Contains(t, string(content), replacements[i])
	}
	return strings.NewReplacer(replacements...).Replace(string(content))
}

// SampleMigration returns the name of the Job that the sample app-with-database gives an image.
func SampleMigration(image string) string {
	return fmt.Sprintf("app-migrate-%.4x", sha256.Sum256([]byte(image)))
}
