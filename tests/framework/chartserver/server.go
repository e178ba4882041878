// Package chartserver runs chart repositories and OCI registries on loopback, for tests and the demo.
package chartserver

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/templateoperator/template-operator/tests/framework/ports"
)

// Options say how a server is protected. The zero value is anonymous plain HTTP.
type Options struct {
	// TLS serves HTTPS with a certificate that only CA vouches for.
	TLS bool
	// Username and Password require basic authentication.
	Username, Password string
	// Token requires a bearer token. Only a Repository takes one.
	Token string
}

// server is what a Repository and a Registry have in common.
type server struct {
	options  Options
	handler  http.Handler
	requests atomic.Int64

	mu      sync.Mutex
	address string
	running *httptest.Server
	ca      []byte
	resumed chan struct{} // nil unless hanging
}

// Start listens again after Stop, on the same port and with the same charts.
func (s *server) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		return nil
	}
	listener, err := listen(s.address)
	if err != nil {
		return fmt.Errorf("starting a chart server: %w", err)
	}
	s.address = listener.Addr().String()
	s.running = &httptest.Server{
		Listener: listener,
		Config:   &http.Server{Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(io.Discard, "", 0)},
	}
	if !s.options.TLS {
		s.running.Start()
		return nil
	}
	s.running.StartTLS()
	s.ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.running.Certificate().Raw})
	return nil
}

// used holds the port of every server that this process has had.
var used sync.Map

// listen picks, for no address, one that is new. The operator caches charts by address, and would take
// a later server for an earlier one.
func listen(address string) (net.Listener, error) {
	if address != "" {
		return net.Listen("tcp", address)
	}
	for {
		free, err := ports.Claim(1)
		if err != nil {
			return nil, err
		}
		if _, repeated := used.LoadOrStore(free[0], true); repeated {
			continue
		}
		// A process that was forked just now may still hold the socket with which the port was tried.
		if listener, err := net.Listen("tcp", "127.0.0.1:"+free[0]); !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
	}
}

// Stop closes the port and every connection.
func (s *server) Stop() {
	s.mu.Lock()
	running := s.running
	s.running = nil
	s.mu.Unlock()
	if running != nil {
		_ = running.Config.Close() // Unlike running.Close, this does not wait for hanging requests.
	}
}

// Hang leaves requests unanswered until resume is called.
func (s *server) Hang() (resume func()) {
	resumed := make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resumed = resumed
	return sync.OnceFunc(func() { close(resumed) })
}

// Requests counts the requests so far, refused and hanging ones too. Adding a chart is not counted.
func (s *server) Requests() int { return int(s.requests.Load()) }

// Host is the server's address and port.
func (s *server) Host() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.address
}

// CA is the PEM certificate to trust, or nil without TLS.
func (s *server) CA() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ca
}

// SecretData is the content of a Secret that gives access to the server.
func (s *server) SecretData() map[string][]byte {
	data := map[string][]byte{}
	for key, value := range map[string]string{
		"username": s.options.Username, "password": s.options.Password,
		"token": s.options.Token, "ca.crt": string(s.CA()),
	} {
		if value != "" {
			data[key] = []byte(value)
		}
	}
	return data
}

func (s *server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	resumed := s.resumed
	s.mu.Unlock()
	s.requests.Add(1)
	if resumed != nil {
		select {
		case <-resumed:
		case <-r.Context().Done():
			return
		}
	}
	s.handler.ServeHTTP(w, r)
}
