package egress

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The check is called as a function: nothing here opens a socket.
func TestCheck(t *testing.T) {
	for _, c := range []struct{ reason, ip, refusal string }{
		{"public hosts are the usual case", "192.0.2.1", ""},
		{"repositories run inside clusters", "10.0.0.1", ""},
		{"a sidecar listens on loopback", "127.0.0.1", ""},
		{"IPv6 loopback likewise", "::1", ""},
		{"the range ends here", "169.255.0.1", ""},
		{"IPv4 link-local", "169.254.1.1", "169.254.1.1 is a link-local address"},
		{"mapping into IPv6 hides nothing", "::ffff:169.254.1.1", "169.254.1.1 is a link-local address"},
		{"IPv6 link-local", "fe80::1", "fe80::1 is a link-local address"},
		{"a zone hides nothing", "fe80::1%eth0", "fe80::1 is a link-local address"},
		{"link-local multicast", "ff02::1", "link-local"},
		{"unspecified IPv4", "0.0.0.0", "unspecified"},
		{"unspecified IPv6", "::", "unspecified"},
		{"unspecified and mapped", "::ffff:0.0.0.0", "unspecified"},
		{"unspecified and zoned", "::%eth0", "unspecified"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			ip := netip.MustParseAddr(c.ip)
			for _, err := range []error{Check(ip), Dialer().Control("tcp", netip.AddrPortFrom(ip, 80).String(), nil)} {
				if c.refusal == "" {
					assert.NoError(t, err)
					continue
				}
				assert.ErrorIs(t, err, ErrRefused)
				assert.ErrorContains(t, err, c.refusal)
			}
		})
	}
}

func TestWhatIsNoAddressIsRefused(t *testing.T) {
	assert.ErrorIs(t, Check(netip.Addr{}), ErrRefused)
	assert.ErrorIs(t, Dialer().Control("tcp", ":80", nil), ErrRefused)
}
