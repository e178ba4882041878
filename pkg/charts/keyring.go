package charts

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// keyring holds the logins of a Docker config by their keys, which it matches as the kubelet does.
type keyring map[string]login

// parseKeyring reads a Secret's .dockerconfigjson or .dockercfg. It does not use oras-go's parser,
// whose errors quote values and which drops the scheme and path of each key.
func parseKeyring(secretKey, text string) (keyring, error) {
	const remedy = "make the Secret with `kubectl create secret docker-registry`"
	var config struct {
		Auths map[string]struct{ Auth, Username, Password, IdentityToken, RegistryToken string }
	}
	var into any = &config
	if secretKey == corev1.DockerConfigKey {
		into = &config.Auths
	}
	if json.Unmarshal([]byte(text), into) != nil {
		return nil, fmt.Errorf("%s is not a Docker config in JSON; %s", secretKey, remedy)
	}
	logins := keyring{}
	for key, entry := range config.Auths {
		if entry.Auth != "" {
			pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(entry.Auth, "=\r\n"))
			var found bool
			entry.Username, entry.Password, found = strings.Cut(string(pair), ":")
			if err != nil || !found {
				return nil, fmt.Errorf(`%s has an "auth" that is not USERNAME:PASSWORD in base64; correct it`, secretKey)
			}
		}
		given := login{Username: entry.Username, Password: entry.Password, RefreshToken: entry.IdentityToken, AccessToken: entry.RegistryToken}
		if given != (login{}) {
			logins[key] = given
		}
	}
	if len(logins) == 0 {
		return nil, fmt.Errorf("%s has no login, and credential helpers are not run; %s", secretKey, remedy)
	}
	return logins, nil
}

// lookUp returns the logins for a repository, the most specific first.
func (k keyring) lookUp(repository *url.URL) []login {
	type match struct {
		host, path string
		login      login
	}
	var matches []match
	for _, key := range slices.Sorted(maps.Keys(k)) {
		address := key
		if !strings.Contains(key, "://") {
			address = "//" + key
		}
		scope, err := url.Parse(address)
		if err != nil || !servesOrigin(scope, repository) {
			continue
		}
		if prefix, found := pathPrefix(scope, repository); found {
			matches = append(matches, match{hostOf(scope), prefix, k[key]})
		}
	}
	// "*" sorts before every character of a name, so the reverse order puts a pattern after what it matches.
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(b.host, a.host), cmp.Compare(b.path, a.path)) })
	var logins []login
	for _, m := range matches {
		logins = append(logins, m.login)
	}
	return slices.Compact(logins)
}

// servesOrigin compares the ports, and each label of the host with its pattern. A key that says
// https is never used without TLS.
func servesOrigin(scope, repository *url.URL) bool {
	usual := usualPort(repository.Scheme)
	if scope.Scheme == "https" && repository.Scheme != "https" || cmp.Or(scope.Port(), usual) != cmp.Or(repository.Port(), usual) {
		return false
	}
	return slices.EqualFunc(strings.Split(hostOf(scope), "."), strings.Split(hostOf(repository), "."), func(pattern, label string) bool {
		matched, err := path.Match(pattern, label)
		return err == nil && matched
	})
}

// hostOf gives Docker Hub, which has three names, one.
func hostOf(address *url.URL) string {
	host := strings.ToLower(address.Hostname())
	if host == "docker.io" || host == "index.docker.io" {
		return "registry-1.docker.io"
	}
	return host
}

// pathPrefix returns the key's path if the repository lies below it. A key may start with the version of the
// registry's API. Whole segments are compared, so that a login for "team" is not sent for "team-b".
func pathPrefix(scope, repository *url.URL) (prefix string, found bool) {
	written := strings.TrimRight(scope.Path, "/") + "/"
	prefix = written
	if strings.HasPrefix(written, "/v1/") || strings.HasPrefix(written, "/v2/") {
		prefix = written[len("/v1"):]
	}
	return prefix, strings.HasPrefix(repository.Path+"/", prefix) || strings.HasPrefix(repository.Path+"/", written)
}
