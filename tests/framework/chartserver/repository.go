package chartserver

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"sigs.k8s.io/yaml"
)

// RefusalBody is what a Repository answers to a bad login. No message may echo it.
const RefusalBody = "text from the body of a refusal"

// Repository is an HTTP chart repository.
type Repository struct {
	server

	content sync.Mutex
	entries map[string][]indexEntry
	files   map[string][]byte
}

type indexEntry struct {
	APIVersion string   `json:"apiVersion"`
	Name       string   `json:"name"`
	Version    string   `json:"version"`
	Digest     string   `json:"digest"`
	URLs       []string `json:"urls"`
}

// NewRepository starts an empty repository. Stop it when done.
func NewRepository(options Options) (*Repository, error) {
	r := &Repository{entries: map[string][]indexEntry{}, files: map[string][]byte{}}
	r.options, r.handler = options, http.HandlerFunc(r.answer)
	if err := r.Start(); err != nil {
		return nil, err
	}
	return r, nil
}

// URL is the address to put in a Template.
func (r *Repository) URL() string {
	if r.options.TLS {
		return "https://" + r.Host()
	}
	return "http://" + r.Host()
}

// Add publishes an archive at charts/NAME-VERSION.tgz and lists it in the index, in place of any
// with that name and version.
func (r *Repository) Add(name, version string, archive []byte) {
	path := fmt.Sprintf("charts/%s-%s.tgz", name, version)
	r.SetFile(path, archive)
	r.content.Lock()
	defer r.content.Unlock()
	others := slices.DeleteFunc(r.entries[name], func(e indexEntry) bool { return e.Version == version })
	r.entries[name] = append(others, indexEntry{
		APIVersion: "v2", Name: name, Version: version,
		Digest: fmt.Sprintf("%x", sha256.Sum256(archive)), URLs: []string{path},
	})
}

// SetFile serves content at a path below URL. Setting "index.yaml" replaces the generated index.
func (r *Repository) SetFile(path string, content []byte) {
	r.content.Lock()
	defer r.content.Unlock()
	r.files["/"+path] = content
}

func (r *Repository) answer(w http.ResponseWriter, request *http.Request) {
	if !r.admits(request) {
		http.Error(w, RefusalBody, http.StatusUnauthorized)
		return
	}
	content, err := r.file(request.URL.Path)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case content == nil:
		http.NotFound(w, request)
	default:
		_, _ = w.Write(content)
	}
}

func (r *Repository) file(path string) ([]byte, error) {
	r.content.Lock()
	defer r.content.Unlock()
	if content, found := r.files[path]; found || path != "/index.yaml" {
		return content, nil
	}
	return yaml.Marshal(struct {
		APIVersion string                  `json:"apiVersion"`
		Entries    map[string][]indexEntry `json:"entries"`
	}{"v1", r.entries})
}

func (r *Repository) admits(request *http.Request) bool {
	if r.options.Token != "" {
		return request.Header.Get("Authorization") == "Bearer "+r.options.Token
	}
	username, password, _ := request.BasicAuth()
	return r.options.Username == "" || username == r.options.Username && password == r.options.Password
}
