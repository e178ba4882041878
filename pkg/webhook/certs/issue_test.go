package certs

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func leafOf(t *testing.T, data map[string][]byte) *x509.Certificate {
	t.Helper()
	pair, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
	require.NoError(t, err)
	return pair.Leaf
}

func TestTwentyYearsOfRotationLeaveNoGap(t *testing.T) {
	names := []string{"webhook.example.svc", "127.0.0.1"}
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	data, err := renew(nil, names, now)
	require.NoError(t, err)
	leaves, cas := 0, 0
	for range 20 * 52 {
		now = now.Add(7 * 24 * time.Hour)
		next, err := renew(data, names, now)
		require.NoError(t, err)
		require.True(t, serves(leafOf(t, next), data[caField], names, now), "the published bundle accepts the new certificate")
		require.True(t, serves(leafOf(t, data), next[caField], names, now), "the new bundle accepts a replica that lags")
		if !leafOf(t, next).Equal(leafOf(t, data)) {
			leaves++
		}
		if string(next[caKeyField]) != string(data[caKeyField]) {
			cas++
		}
		data = next
	}
	assert.InDelta(t, 30, leaves, 1)
	assert.Equal(t, 2, cas)
}

func TestRenewReplacesWhatIsUnusable(t *testing.T) {
	now := time.Now()
	first, err := renew(nil, []string{"a"}, now)
	require.NoError(t, err)

	renamed, err := renew(first, []string{"b"}, now)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, leafOf(t, renamed).DNSNames, "two replicas must not take turns")
	assert.Equal(t, first[caField], renamed[caField])

	repaired, err := renew(map[string][]byte{caField: []byte("junk"), "tls.crt": first["tls.crt"], "tls.key": first["tls.key"]}, []string{"a"}, now)
	require.NoError(t, err)
	assert.True(t, serves(leafOf(t, repaired), repaired[caField], []string{"a"}, now))
}
