package charts

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// fromRegistry downloads the chart that an oci URL names.
func (a *attempt) fromRegistry(ctx context.Context) (chart *Chart, err error) {
	reference := a.location.Host + path.Join("/", a.location.Path, a.source.Name)
	err = a.withRegistry(ctx, reference, func(repository *remote.Repository) (err error) {
		chart, err = a.pullBest(ctx, repository)
		if err == nil && a.checkDigest(chart) != nil {
			chart, err = a.pullReplaced(ctx, repository, chart)
		}
		return err
	})
	return chart, err
}

// pullBest downloads the version that suits the source best.
func (a *attempt) pullBest(ctx context.Context, repository *remote.Repository) (*Chart, error) {
	versions, err := newVersionSelector(a.source.Version)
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
	switch status := statusOf(err); {
	case status == http.StatusNotFound:
		return nil, errNoChart
	case status != 0 && !isBusy(status) && isExact(a.source.Version):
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
	err = a.withRegistry(ctx, address.Host+strings.ReplaceAll(address.Path, "+", "_"), func(repository *remote.Repository) (err error) {
		archive, manifestDigest, err = a.pull(ctx, repository, cmp.Or(repository.Reference.Reference, version))
		return err
	})
	return archive, manifestDigest, err
}

// withRegistry calls use with each login that the registry may get, until one works, as the kubelet does.
// It leaves the last of them in a.login.
func (a *attempt) withRegistry(ctx context.Context, reference string, use func(*remote.Repository) error) error {
	repository, err := remote.NewRepository(reference)
	if err != nil || a.location.Scheme == "oci" && repository.Reference.Reference != "" {
		return problem("the URL and the name do not form an OCI repository; use lower case, and no tag or digest")
	}
	registry := &url.URL{Scheme: "https", Host: repository.Reference.Host(), Path: "/" + repository.Reference.Repository}
	if a.source.PlainHTTP {
		registry.Scheme = "http"
	}
	repository.PlainHTTP = a.source.PlainHTTP

	var failure error
	for _, a.login = range a.loginsFor(registry) {
		repository.Client = &auth.Client{
			Client: &http.Client{
				Transport: &registryTransport{withPauses(a.transport), registry, a.login.AccessToken}, CheckRedirect: checkRedirect,
			},
			Credential: auth.StaticCredential(registry.Host, a.login),
			Cache:      auth.NewCache(),
		}
		err := use(repository)
		var paused *pauseError
		if err == nil || ctx.Err() != nil || errors.As(err, &paused) {
			return err
		}
		// What went wrong after a login was accepted says more than the refusal of another.
		if failure == nil || isRefusal(statusOf(failure)) {
			failure = err
		}
	}
	return failure
}

// loginsFor returns at least one login, which may be the anonymous one.
func (a *attempt) loginsFor(registry *url.URL) []login {
	if a.login != (login{}) && (a.location.Scheme == "oci" || sameOrigin(registry, a.location)) {
		return []login{a.login}
	}
	if matching := a.credentials.registries.lookUp(registry); len(matching) > 0 {
		return matching
	}
	return []login{{}}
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
