// Package charts downloads Helm chart archives from HTTP repositories and OCI registries, in the
// background, and caches them by source and credential.
package charts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/opencontainers/go-digest"
)

const mebibyte = 1 << 20

// Source names a chart.
type Source struct {
	// URL is the repository (http, https) or the registry path (oci), without the chart's name.
	URL  string
	Name string
	// Version is an exact version or a range. Empty means the newest that is not a pre-release.
	Version string
	// Digest, if set, accepts only the archive, or the OCI manifest, that has this digest.
	Digest string
	// PlainHTTP reaches an oci URL without TLS.
	PlainHTTP bool
}

// Address says which chart this is, whatever its version. It holds no credential.
func (s Source) Address() string {
	location, err := url.Parse(s.URL)
	if err != nil {
		return s.Name
	}
	return shown(location).JoinPath(s.Name).String()
}

// Chart is a downloaded chart. It is shared, so nobody may change it.
type Chart struct {
	Archive []byte
	// Digest is "sha256:" and the hash of Archive.
	Digest string
	// Version is spelled as the repository spells it.
	Version string
}

// Options are a Fetcher's limits. A zero field takes its default.
type Options struct {
	// ArchiveBytes bounds a chart archive (--max-chart-size).
	ArchiveBytes int64
	// IndexBytes bounds a repository's index (--max-index-size).
	IndexBytes int64
	// CacheBytes bounds the cached archives together (--chart-cache-size).
	CacheBytes int64
	// Timeout bounds one attempt, index included (--chart-timeout).
	Timeout time.Duration
	// Refresh is how long the answer for an empty version or a range counts as current.
	Refresh time.Duration
}

// DefaultOptions returns the documented limits.
func DefaultOptions() Options { return Options{}.withDefaults() }

func (o Options) withDefaults() Options {
	return Options{
		ArchiveBytes: cmp.Or(o.ArchiveBytes, 20*mebibyte),
		IndexBytes:   cmp.Or(o.IndexBytes, 256*mebibyte),
		CacheBytes:   cmp.Or(o.CacheBytes, 128*mebibyte),
		Timeout:      cmp.Or(o.Timeout, 2*time.Minute),
		Refresh:      cmp.Or(o.Refresh, 10*time.Minute),
	}
}

// attempt is one try at one chart.
type attempt struct {
	source      Source
	credentials Credentials
	options     Options
	proxy       proxyFunc

	// The rest is set by run.
	location  *url.URL // source.URL without its user
	login     login    // what was given for location
	transport *transport
	manifest  string // the digest of the OCI manifest that was pulled last
}

// run returns the chart, or an error that is fit to be shown in a status.
func (a *attempt) run(ctx context.Context) (*Chart, error) {
	if err := a.locate(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	a.transport = newTransport(a.credentials.ca, a.proxy)
	defer a.transport.base.CloseIdleConnections()

	pull := a.fromRepository
	if a.location.Scheme == "oci" {
		pull = a.fromRegistry
	}
	chart, err := pull(ctx)
	if err == nil {
		err = a.checkDigest(chart)
	}
	if err == nil {
		return chart, nil
	}
	subject := fmt.Sprintf("chart %q", a.source.Name)
	if a.source.Version != "" {
		subject += fmt.Sprintf(" version %q", a.source.Version)
	}
	return nil, fmt.Errorf("%s from %s: %w", subject, shown(a.location), a.explain(ctx, err))
}

// shown leaves out the parts of a URL that may hold a password or a signature.
func shown(location *url.URL) *url.URL {
	return &url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}
}

func (a *attempt) locate() error {
	// The URL is not quoted in these errors, since it may hold a password.
	location, err := url.Parse(a.source.URL)
	if err != nil || location.Hostname() == "" ||
		location.Scheme != "http" && location.Scheme != "https" && location.Scheme != "oci" {
		return errors.New("the repository URL is not valid; write it as https://HOST/PATH, http://HOST/PATH or oci://HOST/PATH")
	}
	if a.source.Name == "" {
		return errors.New("the chart has no name; set one")
	}
	a.location, a.login = location, a.credentials.login
	if password, found := location.User.Password(); found && a.login == (login{}) {
		a.login = login{Username: location.User.Username(), Password: password}
	}
	location.User = nil
	return nil
}

func newChart(archive []byte, version string) (*Chart, error) {
	// Some servers answer 200 with a sign-in page, which must not be cached as the chart.
	if !bytes.HasPrefix(archive, []byte{0x1f, 0x8b}) {
		return nil, problem("the download is not a chart archive (.tgz); check the repository URL and the credentials")
	}
	return &Chart{Archive: archive, Digest: digest.FromBytes(archive).String(), Version: version}, nil
}
