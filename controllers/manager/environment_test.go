package manager

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestManagerFlagsComeFromTheEnvironmentUnlessGiven(t *testing.T) {
	t.Setenv("TEMPLATE_OPERATOR_TRUSTED_NAMESPACES", "platform, infra")
	t.Setenv("TEMPLATE_OPERATOR_CHECK_AUTHORS", "false")
	t.Setenv("TEMPLATE_OPERATOR_MAX_OBJECTS", "5")
	t.Setenv("TEMPLATE_OPERATOR_RENDER_TIMEOUT", "soon")
	opts, flags := &options{}, pflag.NewFlagSet("manager", pflag.ContinueOnError)
	opts.bind(flags)
	require.NoError(t, flags.Parse([]string{"--max-objects=7"}))

	assert.ErrorContains(t, fromEnvironment(flags), "TEMPLATE_OPERATOR_RENDER_TIMEOUT")
	_ = opts.check() // The bad timeout may fail it too.
	assert.Equal(t, []string{"platform", "infra"}, opts.Trusted)
	assert.False(t, opts.webhooks.checkAuthors)
	assert.Equal(t, 7, opts.Limits.Objects)
}
