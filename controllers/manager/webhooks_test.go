package manager

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWebhookFlags(t *testing.T) {
	parse := func(args ...string) (*webhookOptions, error) {
		options, flags := &webhookOptions{}, pflag.NewFlagSet("manager", pflag.ContinueOnError)
		options.bind(flags)
		require.NoError(t, flags.Parse(args))
		return options, options.check()
	}

	options, err := parse("--webhook-url=https://[::1]:8443/", "--strict-exempt=alice, on-call")
	require.NoError(t, err)
	assert.Equal(t, "::1", options.host)
	assert.Equal(t, 8443, options.port)
	assert.Equal(t, []string{"alice", "on-call"}, options.exempt)

	for _, url := range []string{"http://localhost:8443", "https://localhost", "https://:8443", "https://localhost:8443/path", "localhost:8443"} {
		_, err := parse("--webhook-url=" + url)
		assert.ErrorContains(t, err, "expected https://HOST:PORT", url)
	}
	_, err = parse("--webhook-port=0")
	assert.ErrorContains(t, err, "--webhook-port is 0")
}
