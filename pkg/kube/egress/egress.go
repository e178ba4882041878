// Package egress restricts the connections that the operator opens to hosts that its users name.
package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// ErrRefused is wrapped by every error of Check.
var ErrRefused = errors.New("the operator does not connect to it; use a routable address")

// Check refuses link-local addresses, where cloud metadata services answer, and the unspecified
// address. Private and loopback addresses are allowed, since repositories often run inside the cluster.
func Check(ip netip.Addr) error {
	ip = ip.WithZone("").Unmap()
	switch {
	case !ip.IsValid():
		return fmt.Errorf("the address is not an IP address: %w", ErrRefused)
	case ip.IsLinkLocalUnicast(), ip.IsLinkLocalMulticast():
		return fmt.Errorf("%s is a link-local address: %w", ip, ErrRefused)
	case ip.IsUnspecified():
		return fmt.Errorf("%s is the unspecified address: %w", ip, ErrRefused)
	}
	return nil
}

// Dialer returns a dialer that applies Check to each address after name resolution and before
// connecting, so neither a DNS record nor a redirect gets around it.
func Dialer() *net.Dialer {
	return &net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second, Control: control}
}

func control(_, address string, _ syscall.RawConn) error {
	// An address that does not parse yields the invalid Addr, which Check refuses.
	target, _ := netip.ParseAddrPort(address)
	return Check(target.Addr())
}
