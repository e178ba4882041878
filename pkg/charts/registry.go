package charts

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	chartLayer      = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	plainChartLayer = "application/tar+gzip"
	// maxManifest is the size that the OCI distribution specification asks clients to accept.
	maxManifest = 4 * mebibyte

	errNotAChart problem = "the registry holds something there that is not a Helm chart; check the name, or push the chart with `helm push`"
)

// fromRegistry downloads the chart that an oci URL names.
func (a *attempt) fromRegistry(ctx context.Context) (*Chart, error) {
	versions, err := newVersionSelector(a.source.Version)
	if err != nil {
		return nil, err
	}
	repository, err := a.openRegistry(a.location.Host + path.Join("/", a.location.Path, a.source.Name))
	if err != nil {
		return nil, err
	}
	// Guessing the tag saves listing them all, which a registry may not even allow.
	if isExact(a.source.Version) {
		for _, version := range []string{a.source.Version, toggleV(a.source.Version)} {
			if chart, err := a.pullVersion(ctx, repository, version); !errors.Is(err, errNoVersion) {
				return chart, err
			}
		}
	}
	err = repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions.offer(entry{Version: strings.ReplaceAll(tag, "_", "+")})
		}
		return nil
	})
	var response *errcode.ErrorResponse
	switch answered := errors.As(err, &response); {
	case answered && response.StatusCode == http.StatusNotFound:
		return nil, errNoChart
	case answered && isExact(a.source.Version):
		return nil, problem("the registry has no such chart or version; check the name and the version")
	case err != nil:
		return nil, err
	}
	best, err := versions.result()
	if err != nil {
		return nil, err
	}
	return a.pullVersion(ctx, repository, best.Version)
}

// listedInRegistry downloads an archive that an index lists with an oci URL.
func (a *attempt) listedInRegistry(ctx context.Context, address *url.URL, version string) (archive []byte, manifestDigest string, err error) {
	repository, err := a.openRegistry(address.Host + strings.ReplaceAll(address.Path, "+", "_"))
	if err != nil {
		return nil, "", err
	}
	if repository.Reference.Reference != "" {
		version = repository.Reference.Reference
	}
	return a.pull(ctx, repository, version)
}

// openRegistry also narrows a.login to the one that this registry gets.
func (a *attempt) openRegistry(reference string) (*remote.Repository, error) {
	repository, err := remote.NewRepository(reference)
	if err != nil || a.location.Scheme == "oci" && repository.Reference.Reference != "" {
		return nil, problem("the URL and the name do not form an OCI repository; use lower case, and no tag or digest")
	}
	registry := &url.URL{Scheme: "https", Host: repository.Reference.Host(), Path: "/" + repository.Reference.Repository}
	if a.source.PlainHTTP {
		registry.Scheme = "http"
	}
	if a.login == (login{}) || a.location.Scheme != "oci" && !sameOrigin(registry, a.location) {
		a.login = a.credentials.forRegistry(registry)
	}
	repository.PlainHTTP = a.source.PlainHTTP
	repository.Client = &auth.Client{
		Client:     &http.Client{Transport: &registryTransport{a.transport, registry, a.login.AccessToken}, CheckRedirect: checkRedirect},
		Credential: auth.StaticCredential(registry.Host, a.login),
		Cache:      auth.NewCache(),
	}
	return repository, nil
}

// registryTransport decides where a registry's credentials may go.
//
// A registry may name a token service (its realm) on another host, as Docker Hub and GitLab do, and
// nobody can log in without it. The registry could ask for the password itself, so letting it name
// that service gives it nothing new. The login therefore follows a challenge from the registry's own
// origin (oras-go ignores any other), but leaves that origin only under TLS, and follows no redirect
// from there to a third.
type registryTransport struct {
	base     http.RoundTripper
	registry *url.URL
	token    string
}

func (t *registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	atRegistry := sameOrigin(request.URL, t.registry)
	if !atRegistry && request.URL.Scheme != "https" && (request.Header.Get("Authorization") != "" || request.Method == http.MethodPost) {
		return nil, problemf("the registry wants the login sent to %s without TLS; give its token service an https realm", request.URL.Host)
	}
	if !atRegistry || t.token == "" {
		return t.base.RoundTrip(request)
	}
	// A static token is sent with the first request, since oras-go would send it only after a bearer challenge.
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+t.token)
	response, err := t.base.RoundTrip(request)
	if err == nil {
		response.Header.Del("Www-Authenticate") // There is nothing else to try.
	}
	return response, err
}

func (a *attempt) pullVersion(ctx context.Context, repository *remote.Repository, version string) (*Chart, error) {
	archive, _, err := a.pull(ctx, repository, version)
	if err != nil {
		return nil, err
	}
	return newChart(archive, version)
}

// pull downloads the chart layer. Both it and the manifest are checked against their digests.
func (a *attempt) pull(ctx context.Context, repository *remote.Repository, version string) (archive []byte, manifestDigest string, err error) {
	descriptor, reader, err := repository.FetchReference(ctx, strings.ReplaceAll(version, "+", "_"))
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, "", errNoVersion
	} else if err != nil {
		return nil, "", err
	}
	defer reader.Close()
	if descriptor.Size > maxManifest {
		return nil, "", errNotAChart
	}
	manifest, err := content.ReadAll(reader, descriptor)
	if err != nil {
		return nil, "", err
	}
	layer, err := findChartLayer(manifest)
	if err != nil {
		return nil, "", err
	}
	if most := a.options.archiveLimit(); layer.Size > most.bytes {
		return nil, "", most.exceeded
	}
	archive, err = content.FetchAll(ctx, repository.Blobs(), layer)
	if errors.Is(err, errdef.ErrNotFound) {
		err = problem("the registry lists that version, but its archive is missing; push the chart again")
	}
	return archive, descriptor.Digest.String(), err
}

func findChartLayer(text []byte) (ocispec.Descriptor, error) {
	var manifest ocispec.Manifest
	if json.Unmarshal(text, &manifest) == nil {
		for _, layer := range manifest.Layers {
			if (layer.MediaType == chartLayer || layer.MediaType == plainChartLayer) && layer.Digest.Validate() == nil {
				return layer, nil
			}
		}
	}
	return ocispec.Descriptor{}, errNotAChart
}
