package charts

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// fromRepository downloads a chart by way of index.yaml.
func (a *attempt) fromRepository(ctx context.Context) (*Chart, error) {
	listed, err := a.lookUp(ctx)
	if err != nil {
		return nil, err
	}
	address, err := resolve(a.location, listed.URL)
	if err != nil {
		return nil, err
	}
	var archive []byte
	var manifestDigest string
	if address.Scheme == "oci" {
		archive, manifestDigest, err = a.listedInRegistry(ctx, address, listed.Version)
	} else {
		archive, err = a.getArchive(ctx, address)
	}
	if err != nil {
		return nil, err
	}
	chart, err := newChart(archive, listed.Version)
	if err != nil {
		return nil, err
	}
	// An index that points into a registry may give the digest of either the archive or the manifest.
	promised := "sha256:" + strings.TrimPrefix(strings.ToLower(listed.Digest), "sha256:")
	if listed.Digest != "" && promised != chart.Digest && promised != manifestDigest {
		return nil, errBadDigest
	}
	return chart, nil
}

func (a *attempt) lookUp(ctx context.Context) (entry, error) {
	versions, err := newVersionSelector(a.source.Version)
	if err != nil {
		return entry{}, err
	}
	index, err := a.get(ctx, a.location.JoinPath("index.yaml"), http.Header{}, a.options.indexLimit(), errNoIndex)
	if err != nil {
		return entry{}, err
	}
	defer index.Close()
	if err := readIndex(index, a.source.Name, versions); err != nil {
		return entry{}, err
	}
	return versions.result()
}

// resolve makes an index's URL absolute. As in Helm, a relative one inherits the repository's
// query, which may be a signature.
func resolve(repository *url.URL, listed string) (*url.URL, error) {
	reference, err := url.Parse(listed)
	if err == nil {
		address := repository.JoinPath("/").ResolveReference(reference)
		if reference.Host == "" && repository.RawQuery != "" {
			address.RawQuery = repository.RawQuery
		}
		if address.Host != "" && (address.Scheme == "http" || address.Scheme == "https" || address.Scheme == "oci") {
			return address, nil
		}
	}
	return nil, problem("the index gives that version a URL that is not http, https or oci; rebuild it with `helm repo index`")
}

func (a *attempt) getArchive(ctx context.Context, address *url.URL) ([]byte, error) {
	header := http.Header{
		// Helm sends this, because some APIs would otherwise answer with a description of the file.
		"Accept": {"application/gzip,application/octet-stream"},
		// Some servers label a .tgz as gzip-encoded, and net/http would then unpack it.
		"Accept-Encoding": {"identity"},
	}
	archive, err := a.get(ctx, address, header, a.options.archiveLimit(), errNoArchive)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	return io.ReadAll(archive)
}

func (a *attempt) get(ctx context.Context, address *url.URL, header http.Header, most limit, missing problem) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if sameOrigin(address, a.location) {
		if a.login.AccessToken != "" {
			header.Set("Authorization", "Bearer "+a.login.AccessToken)
		} else if a.login != (login{}) {
			request.SetBasicAuth(a.login.Username, a.login.Password)
		}
	}
	response, err := (&http.Client{Transport: withPauses(a.transport), CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return nil, err
	}
	code, responder := response.StatusCode, response.Request.URL
	switch {
	case code == http.StatusNotFound:
		err = missing
	case isRefusal(code) && !sameOrigin(responder, a.location):
		err = otherOriginProblem(responder)
	case code != http.StatusOK:
		err = a.statusProblem(code)
	case response.ContentLength > most.bytes:
		err = most.exceeded
	}
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{&limitedReader{reader: response.Body, limit: most}, response.Body}, nil
}

func otherOriginProblem(address *url.URL) problem {
	return problemf("the repository refers to %s://%s, which requires a login, but credentials go only to the repository's own "+
		"scheme, host and port; use that address as the repository URL, or serve the chart from the repository", address.Scheme, address.Host)
}
