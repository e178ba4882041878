package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/templateoperator/template-operator/pkg/kube/egress"
)

const (
	maxBody    = 4 << 10
	maxHeaders = 64 << 10
)

// get makes one request.
func (policy hostPolicy) get(ctx context.Context, check Check) Result {
	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	address, err := policy.address(ctx, check.URL)
	if err != nil {
		return Result{URL: check.URL, Refused: true, Error: err.Error()}
	}
	result := Result{URL: check.URL}
	if err := exchange(ctx, address, check, &result); err != nil {
		result.Refused, result.Error = errors.Is(err, egress.ErrRefused), describe(ctx, err, check)
	}
	return result
}

// exchange uses a bare transport, which knows no proxy and follows no redirect. It keeps no connection,
// since one host name means a different Service in each namespace.
func exchange(ctx context.Context, address string, check Check, result *Result) error {
	transport := &http.Transport{
		// The transport's own context would let a dial outlive the check, and so escape the bound.
		DialContext: func(_ context.Context, network, _ string) (net.Conn, error) {
			conn, err := egress.Dialer().DialContext(ctx, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaders,
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, check.URL, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "template-operator")
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	result.Status = strconv.Itoa(response.StatusCode)
	if !check.Body {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err == nil {
		result.Body = strings.ToValidUTF8(string(body), "")
	}
	return err
}

// describe leaves out the ports, addresses and times that would make each failure look like a change.
func describe(ctx context.Context, err error, check Check) string {
	var timeout net.Error
	switch {
	case errors.Is(err, egress.ErrRefused):
		return "the host resolves to a link-local or unspecified address, to which the operator does not connect"
	case errors.As(err, new(*net.DNSError)):
		return "the host name does not resolve"
	case ctx.Err() != nil, errors.As(err, &timeout) && timeout.Timeout():
		return fmt.Sprintf("no answer within %s", check.Timeout)
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "the host is unreachable"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the server's certificate is not trusted, has expired or is for another name"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the server does not speak TLS; use http://"
	}
	return "the connection ended without a complete HTTP answer"
}
