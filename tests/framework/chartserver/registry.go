package chartserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/distribution/distribution/v3/configuration"
	_ "github.com/distribution/distribution/v3/registry/auth/htpasswd" // registers itself
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/inmemory" // registers itself
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/sirupsen/logrus"
	"golang.org/x/crypto/bcrypt"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
)

// Registry is a distribution/v3 registry that keeps its content in memory.
type Registry struct {
	server
	folder string
}

// NewRegistry starts an empty registry, with htpasswd if options name a user. Close it when done.
func NewRegistry(options Options) (*Registry, error) {
	if options.Token != "" {
		return nil, errors.New("a Registry takes Username and Password, not Token")
	}
	logrus.SetOutput(io.Discard) // The registry logs every request through the global logger.
	config := &configuration.Configuration{Storage: configuration.Storage{
		"inmemory":    {},
		"maintenance": {"uploadpurging": map[any]any{"enabled": false}},
	}}
	r := &Registry{}
	r.options = options
	if options.Username != "" {
		path, err := r.writeHtpasswd()
		if err != nil {
			r.Close()
			return nil, fmt.Errorf("writing the registry's htpasswd file: %w", err)
		}
		config.Auth = configuration.Auth{"htpasswd": {"realm": "charts", "path": path}}
	}
	r.handler = handlers.NewApp(context.Background(), config)
	if err := r.Start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Registry) writeHtpasswd() (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(r.options.Password), bcrypt.MinCost)
	if err != nil {
		return "", err
	}
	if r.folder, err = os.MkdirTemp("", "chartserver-"); err != nil {
		return "", err
	}
	path := filepath.Join(r.folder, "htpasswd")
	return path, os.WriteFile(path, fmt.Appendf(nil, "%s:%s\n", r.options.Username, hash), 0o600)
}

// Close stops the registry for good and removes its files.
func (r *Registry) Close() {
	r.Stop()
	_ = os.RemoveAll(r.folder)
}

// URL is the address to put in a Template, with plainHTTP unless the registry has TLS.
func (r *Registry) URL() string { return "oci://" + r.Host() + "/charts" }

func (r *Registry) open(name string) (*remote.Repository, error) {
	repository, err := remote.NewRepository(r.Host() + "/charts/" + name)
	if err != nil {
		return nil, err
	}
	repository.PlainHTTP, repository.Client = true, inProcess{r}
	return repository, nil
}

// Push stores an archive below URL in the form that `helm push` gives it.
func (r *Registry) Push(ctx context.Context, name, version string, archive []byte) error {
	repository, err := r.open(name)
	if err != nil {
		return err
	}
	metadata := fmt.Appendf(nil, `{"apiVersion":"v2","name":%q,"version":%q}`, name, version)
	config, err := oras.PushBytes(ctx, repository, "application/vnd.cncf.helm.config.v1+json", metadata)
	if err != nil {
		return fmt.Errorf("pushing the metadata of %s: %w", name, err)
	}
	layer, err := oras.PushBytes(ctx, repository, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
	if err != nil {
		return fmt.Errorf("pushing the archive of %s: %w", name, err)
	}
	manifest, err := oras.PackManifest(ctx, repository, oras.PackManifestVersion1_0, "",
		oras.PackManifestOptions{ConfigDescriptor: &config, Layers: []ocispec.Descriptor{layer}})
	if err != nil {
		return fmt.Errorf("pushing the manifest of %s: %w", name, err)
	}
	return repository.Tag(ctx, manifest, strings.ReplaceAll(version, "+", "_"))
}

// inProcess calls the registry's handler directly, so a push is not counted and works while the
// server hangs or is stopped.
type inProcess struct{ registry *Registry }

func (c inProcess) Do(request *http.Request) (*http.Response, error) {
	request.SetBasicAuth(c.registry.options.Username, c.registry.options.Password)
	if request.Body == nil {
		request.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	c.registry.handler.ServeHTTP(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}
