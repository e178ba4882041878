package ports

import (
	"net"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPortIsGivenOutOnceAndStaysFreeForItsServer(t *testing.T) {
	var given []string
	for range 300 {
		ports, err := Claim(2)
		require.NoError(t, err)
		given = append(given, ports...)
	}
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(given))), 600)

	runtime.GC()
	_, err := claimPort(given[0])
	assert.ErrorContains(t, err, "address already in use")
	listener, err := net.Listen("tcp", "127.0.0.1:"+given[0])
	require.NoError(t, err)
	assert.NoError(t, listener.Close())
}
