// Package ports gives the tests' servers loopback ports of their own.
package ports

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

const (
	// These lie below the ports that Linux and macOS give to connections and to listeners on port 0.
	firstPort = 20000
	portCount = 12000
	// maxClaims keeps a long run from using up the ports. An older port has its server, or needs none any more.
	maxClaims = 1000
)

// A port is claimed by holding the UDP port of the same number: every process sees that, the claim
// ends with its holder, and the TCP port stays free for the server.
var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// Claim returns n loopback ports that nothing listens on, and that no other call gets, in this process
// or another. They stay free until their servers start, and while these restart.
func Claim(n int) ([]string, error) {
	claims.Lock()
	defer claims.Unlock()
	var ports []string
	start := rand.IntN(portCount)
	for i := 0; len(ports) < n; i++ {
		port := strconv.Itoa(firstPort + (start+i)%portCount)
		claim, err := claimPort(port)
		if err == nil {
			ports, claims.held = append(ports, port), append(claims.held, claim)
		} else if i >= portCount {
			return nil, fmt.Errorf("no free port from %d to %d: %w", firstPort, firstPort+portCount-1, err)
		}
	}
	for ; len(claims.held) > maxClaims; claims.held = claims.held[1:] {
		_ = claims.held[0].Close()
	}
	return ports, nil
}

func claimPort(port string) (net.PacketConn, error) {
	address := net.JoinHostPort("127.0.0.1", port)
	claim, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		_ = claim.Close()
		return nil, err
	}
	return claim, listener.Close()
}
