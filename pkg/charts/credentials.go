package charts

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"oras.land/oras-go/v2/registry/remote/auth"
)

// login is a username and password, or a token.
type login = auth.Credential

// Credentials give access to a repository. The zero value is anonymous.
type Credentials struct {
	login      login
	registries map[string]login // by their key in .dockerconfigjson
	ca         []byte
	// fingerprint is equal for equal credentials, whichever Secret they came from.
	fingerprint [sha256.Size]byte
}

// String keeps the values out of logs.
func (Credentials) String() string { return "[credentials]" }

// CredentialsFrom reads the keys username and password, token, .dockerconfigjson and ca.crt of a
// Secret. Of several logins, the first in that order is used.
func CredentialsFrom(secretData map[string][]byte) (Credentials, error) {
	// A value made from a file or by echo ends in an unintended newline.
	text := func(key string) string { return strings.TrimRight(string(secretData[key]), "\r\n") }
	username, password, token := text("username"), text("password"), strings.TrimSpace(text("token"))
	config, ca := text(".dockerconfigjson"), text("ca.crt")

	var c Credentials
	switch {
	case username != "" && password != "":
		c.login = login{Username: username, Password: password}
	case strings.ContainsFunc(token, unicode.IsControl):
		return Credentials{}, errors.New("token holds a line break or another control character; store the token alone")
	case token != "":
		c.login = login{AccessToken: token}
	case username != "":
		return Credentials{}, errors.New("username is set but password is not; add it")
	case password != "":
		return Credentials{}, errors.New("password is set but username is not; add it")
	case config == "" && ca == "":
		return Credentials{}, errors.New("no credentials are set; add username and password, token, .dockerconfigjson or ca.crt")
	}
	if config != "" {
		var err error
		if c.registries, err = parseDockerConfig(config); err != nil {
			return Credentials{}, err
		}
	}
	if ca != "" {
		c.ca = []byte(ca)
		if !x509.NewCertPool().AppendCertsFromPEM(c.ca) {
			return Credentials{}, errors.New("ca.crt holds no certificate; store the CA in PEM form")
		}
	}
	c.fingerprint = sha256.Sum256(fmt.Appendf(nil, "%q", []string{username, password, token, config, ca}))
	return c, nil
}

// parseDockerConfig does not use oras-go's parser, whose errors quote values and which drops the
// scheme and path of each key.
func parseDockerConfig(text string) (map[string]login, error) {
	var config struct {
		Auths map[string]struct{ Auth, Username, Password, IdentityToken, RegistryToken string }
	}
	if json.Unmarshal([]byte(text), &config) != nil {
		return nil, errors.New(".dockerconfigjson is not a Docker config in JSON; make it with `kubectl create secret docker-registry`")
	}
	logins := map[string]login{}
	for key, entry := range config.Auths {
		if entry.Auth != "" {
			pair, err := base64.StdEncoding.DecodeString(entry.Auth)
			var found bool
			entry.Username, entry.Password, found = strings.Cut(string(pair), ":")
			if err != nil || !found {
				return nil, errors.New(`.dockerconfigjson has an "auth" that is not USERNAME:PASSWORD in base64; correct it`)
			}
		}
		given := login{Username: entry.Username, Password: entry.Password, RefreshToken: entry.IdentityToken, AccessToken: entry.RegistryToken}
		if given != (login{}) {
			logins[key] = given
		}
	}
	if len(logins) == 0 {
		return nil, errors.New(`.dockerconfigjson has no login under "auths", and credential helpers are not run; ` +
			"make it with `kubectl create secret docker-registry`")
	}
	return logins, nil
}

// forRegistry returns the Docker config's login for a repository. As for the kubelet, a key may
// carry a path and the longest one wins. A key that says https is never used without TLS.
func (c Credentials) forRegistry(repository *url.URL) login {
	var best login
	longest := -1
	for _, key := range slices.Sorted(maps.Keys(c.registries)) {
		address := key
		if !strings.Contains(key, "://") {
			address = "//" + key
		}
		scope, err := url.Parse(address)
		if err != nil || scope.Scheme == "https" && repository.Scheme != "https" {
			continue
		}
		scope.Scheme = repository.Scheme
		if scope.Host == "docker.io" || scope.Host == "index.docker.io" {
			scope.Host = "registry-1.docker.io"
		}
		path := strings.TrimRight(scope.Path, "/")
		if path == "/v1" || path == "/v2" {
			path = ""
		}
		if sameOrigin(scope, repository) && strings.HasPrefix(repository.Path+"/", path+"/") && len(path) > longest {
			best, longest = c.registries[key], len(path)
		}
	}
	return best
}
