package manager

import (
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheResyncIntervalIsHalfAnHourByDefaultAndMustBePositive(t *testing.T) {
	opts, flags := &options{}, pflag.NewFlagSet("manager", pflag.ContinueOnError)
	opts.bind(flags)
	assert.Equal(t, 30*time.Minute, opts.resyncInterval)

	require.NoError(t, flags.Parse([]string{"--resync-interval=0"}))
	assert.ErrorContains(t, opts.check(), "--resync-interval")
}
