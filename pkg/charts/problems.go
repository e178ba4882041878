package charts

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"

	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/templateoperator/template-operator/pkg/kube/egress"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// problem is a cause and a next step, worded by this package. Nothing else reaches a message, because the errors
// of libraries quote response bodies, signed URLs and ephemeral ports.
type problem string

func (p problem) Error() string { return string(p) }

func problemf(format string, args ...any) problem { return problem(fmt.Sprintf(format, args...)) }

const (
	errNoChart   problem = "the repository has no chart of that name; check the name and the repository URL"
	errNoVersion problem = "the repository has the chart, but not that version; check the version or publish it"
	errNoRelease problem = "the repository has the chart, but no version that is valid and not a pre-release; name a version"
	errNoIndex   problem = "the server has no index.yaml there; check the repository URL, which starts with oci:// for a registry"
	errNoArchive problem = "the index lists that version, but its archive is missing; publish the chart again"
	errBadIndex  problem = "index.yaml is not a chart index that can be read; check the repository URL and the credentials, " +
		"or rebuild it with `helm repo index`"
	errBadDigest      problem = "the download does not match the digest that the repository gives for it; publish the chart again"
	errConnectionLost problem = "the connection broke during the download; check the server and any proxy in between"
)

// explain finds the problem behind the error of an attempt.
func (a *attempt) explain(ctx context.Context, err error) error {
	var known problem
	var paused *pauseError
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return problemf("the download did not finish within the limit of %s; check that the server answers, or raise --chart-timeout",
			a.options.Timeout)
	case ctx.Err() != nil:
		return problem("the download was cancelled because the operator is stopping")
	case errors.As(err, &paused):
		return paused
	case errors.As(err, new(*MismatchError)):
		return err
	case errors.As(err, &known):
		return known
	case statusOf(err) != 0:
		return a.statusProblem(statusOf(err))
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return a.statusProblem(http.StatusUnauthorized)
	case errors.Is(err, content.ErrMismatchedDigest), errors.Is(err, content.ErrTrailingData):
		return errBadDigest
	}
	return problem("the server's answer breaks the protocol, or names a token service that is not safe to use; " +
		"check the repository URL, and try it with `helm pull`")
}

// statusOf returns the HTTP status with which a registry caused err, or 0.
func statusOf(err error) int {
	var response *errcode.ErrorResponse
	if errors.As(err, &response) {
		return response.StatusCode
	}
	return 0
}

func isRefusal(code int) bool { return code == http.StatusUnauthorized || code == http.StatusForbidden }

func (a *attempt) statusProblem(code int) problem {
	status := fmt.Sprintf("HTTP %d", code)
	refused := isRefusal(code)
	switch {
	case refused && a.login != (login{}):
		return problemf("the login was refused (%s); check the credentials in the Secret, and that they may read a chart of that name", status)
	case refused && len(a.credentials.registries) > 0:
		return problemf("a login is required (%s) and the Secret's Docker config, which serves oci:// URLs only, has none for this address; "+
			"add one, or add username and password to the Secret", status)
	case refused:
		return problemf("a login is required (%s); check the chart's name, and name a Secret with username and password, or token", status)
	case code == http.StatusTooManyRequests:
		return problemf("the server limits the rate of requests (%s); wait, or log in for a higher limit", status)
	case code == http.StatusBadRequest && a.source.PlainHTTP:
		return problemf("the server answered %s; if it uses TLS, turn plainHTTP off", status)
	}
	return problemf("the server answered %s; check the repository URL and the server's health", status)
}

// connectionProblem explains why a request to host got no answer.
func connectionProblem(host string, err error) problem {
	var dial *net.OpError
	if errors.As(err, &dial) && dial.Op == "proxyconnect" {
		host = "the proxy for " + host
	}
	var (
		untrusted *tls.CertificateVerificationError
		otherName x509.HostnameError
		invalid   x509.CertificateInvalidError
		notTLS    tls.RecordHeaderError
		lookup    *net.DNSError
	)
	cause := "the connection failed"
	switch {
	case errors.Is(err, egress.ErrRefused):
		return problemf("%s has a link-local or unspecified address, to which the operator does not connect; use a routable one", host)
	case errors.As(err, &otherName):
		return problemf("the certificate of %s is not trusted, because it is for another name; use a name that it lists", host)
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return problemf("the certificate of %s is not trusted, because it has expired or is not valid yet; renew it", host)
	case errors.As(err, &untrusted):
		return problemf("the certificate of %s is not trusted; put its CA in the Secret under ca.crt", host)
	case errors.As(err, &notTLS):
		return problemf("%s does not speak TLS; use an http:// URL, or plainHTTP: true for a registry", host)
	case errors.As(err, &lookup):
		cause = "its name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		cause = "connection refused"
	case dial != nil && dial.Timeout():
		cause = "the connection timed out"
	}
	return problemf("%s is unreachable (%s); check the repository URL, network policies and the operator's proxy variables", host, cause)
}

// limit is a maximum size, with the problem to report when it is exceeded.
type limit struct {
	bytes    int64
	exceeded problem
}

func (o Options) archiveLimit() limit {
	return limit{o.ArchiveBytes, problemf(
		"the archive is larger than the limit of %s; make the chart smaller or raise --max-chart-size", messages.Size(o.ArchiveBytes))}
}

func (o Options) indexLimit() limit {
	return limit{o.IndexBytes, problemf(
		"index.yaml is larger than the limit of %s; remove old versions from it or raise --max-index-size", messages.Size(o.IndexBytes))}
}
