package certs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMount(t *testing.T) {
	data, err := renew(nil, []string{"a"}, time.Now())
	require.NoError(t, err)
	leaf, key, ca := data["tls.crt"], data["tls.key"], data[caField]
	chain := slices.Concat(leaf, ca)
	for _, c := range []struct {
		reason  string
		files   map[string][]byte
		roots   []byte
		refusal string
	}{
		{"cert-manager mounts the CA", map[string][]byte{"tls.crt": leaf, "tls.key": key, "ca.crt": ca}, ca, ""},
		{"OLM keeps it to itself", map[string][]byte{"tls.crt": leaf, "tls.key": key}, nil, ""},
		{"a chain may end in its root", map[string][]byte{"tls.crt": chain, "tls.key": key, "ca.crt": {}}, chain, ""},
		{"an optional volume may be empty", nil, nil, ErrNotMounted.Error()},
		{"half a pair is a mistake, not a wish for our own", map[string][]byte{"tls.crt": leaf}, nil, "--webhook-cert-dir"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			dir := t.TempDir()
			for name, content := range c.files {
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
			}
			mounted, err := Mount(dir, func() {})
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.roots, mounted.CABundle())
		})
	}
}
