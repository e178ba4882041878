package charts

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func TestTheFormsOfALoginThatTheKubeletReads(t *testing.T) {
	registry := newRegistry(t, basic, "1.0.0")
	padded := base64.StdEncoding.EncodeToString([]byte("reader:hunter2"))
	require.True(t, strings.HasSuffix(padded, "="))
	for reason, entry := range map[string]string{
		"padded":                  fmt.Sprintf(`{"auth": %q, "email": "a@example.com"}`, padded),
		"unpadded":                fmt.Sprintf(`{"auth": %q}`, strings.TrimRight(padded, "=")),
		"in lines":                fmt.Sprintf(`{"auth": %q}`, padded[:8]+"\r\n"+padded[8:]+"\n"),
		"auth beats the password": fmt.Sprintf(`{"auth": %q, "username": "reader", "password": "old"}`, padded),
		"without auth":            `{"username": "reader", "password": "hunter2"}`,
	} {
		for key, config := range map[string]string{
			".dockerconfigjson": dockerConfig(registry.Host(), entry), ".dockercfg": fmt.Sprintf(`{%q: %s}`, registry.Host(), entry),
		} {
			t.Run(reason+key, func(t *testing.T) {
				assertFetches(t, "1.0.0", inRegistry(registry.Host(), "1.0.0"), credentialsOf(t, dataOf(secret{key: config})))
			})
		}
	}
}

func TestTheCacheTellsDockercfgLoginsApart(t *testing.T) {
	registry, fetcher := newRegistry(t, basic, "1.0.0"), NewFetcher(t.Context(), Options{})
	start := func(password string) *Download {
		config := fmt.Sprintf(`{%q: {"username": "reader", "password": %q}}`, registry.Host(), password)
		return fetcher.Start(inRegistry(registry.Host(), "1.0.0"), credentialsOf(t, dataOf(secret{".dockercfg": config})))
	}
	assertChart(t, "1.0.0", start("hunter2"))
	_, err := start("guess").Result()
	assert.ErrorContains(t, err, "the login was refused")
}

// loginsFor gives each key a login whose password is the key.
func loginsFor(t *testing.T, keys ...string) Credentials {
	var entries []string
	for _, key := range keys {
		entries = append(entries, fmt.Sprintf(`%q: {"username": "reader", "password": %q}`, key, key))
	}
	return credentialsOf(t, dataOf(secret{".dockerconfigjson": `{"auths": {` + strings.Join(entries, ",") + `}}`}))
}

func TestMatchingLoginsAreTriedMostSpecificFirst(t *testing.T) {
	registry := newRegistry(t, chartserver.Options{Username: "reader", Password: "*.invalid"}, "1.0.0")
	var mu sync.Mutex
	var sent []string
	setProxy(t, "HTTP_PROXY", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, found := r.BasicAuth(); found {
			mu.Lock()
			sent = append(sent, password)
			mu.Unlock()
		}
		forwardTo(registry.Host())(w, r)
	}).URL)
	inOrder := []string{"charts.invalid/charts/app", "charts.invalid/charts", "charts.invalid", "ch*.invalid", "*.invalid/charts", "*.invalid"}
	credentials := loginsFor(t, append([]string{"*.*", "other.invalid", "https://charts.invalid"}, inOrder...)...)
	assertFetches(t, "1.0.0", inRegistry(behindProxy, "1.0.0"), credentials)
	mu.Lock()
	assert.Equal(t, inOrder, slices.Compact(sent))
	mu.Unlock()

	assertProblem(t, string(errNoVersion), Options{}, inRegistry(behindProxy, "2.0.0"), credentials)
}

// The keyring is called as a function: nothing here opens a socket.
func TestWhichRepositoriesAKeyServes(t *testing.T) {
	for _, c := range []struct {
		key, repository string
		serves          bool
	}{
		{"*.example.com", "https://eu.example.com/app", true},
		{"*.example.com", "https://example.com/app", false},
		{"*.example.com", "https://a.eu.example.com/app", false},
		{"*.example.com", "https://eu.example.com.test/app", false},
		{"*.example.com", "https://eu.example.com:5000/app", false},
		{"*.example.com:5000", "https://eu.example.com:5000/app", true},
		{"*.*.example.com", "https://a.eu.example.com/app", true},
		{"eu-*.example.com", "https://eu-1.example.com/app", true},
		{"eu-*.example.com", "https://us-1.example.com/app", false},
		{"example.com:*", "https://example.com:5000/app", false},
		{"example.com:443", "https://example.com/app", true},
		{"Example.com", "https://example.com/app", true},
		{"[::1]:5000", "https://[::1]:5000/app", true},
		{"https://*.example.com/team/", "https://eu.example.com/team/app", true},
		{"https://*.example.com", "http://eu.example.com/app", false},
		{"http://example.com", "https://example.com/app", true},
		{"example.com/team", "https://example.com/team-b/app", false},
		{"example.com/*", "https://example.com/team/app", false},
		{"https://example.com/v2/", "https://example.com/team/app", true},
		{"https://example.com/v2/team", "https://example.com/team/app", true},
		{"https://example.com/v2/team", "https://example.com/other/app", false},
		{"example.com/v2/team", "https://example.com/v2/team/app", true},
		{"https://index.docker.io/v1/", "https://registry-1.docker.io/team/app", true},
		{"index.docker.io", "https://index.docker.io/team/app", true},
		{"docker.io/team", "https://registry-1.docker.io/team/app", true},
		{"*.docker.io", "https://registry-1.docker.io/team/app", true},
		{"docker.io", "https://example.com/team/app", false},
		{"", "https://example.com/app", false},
	} {
		repository, err := url.Parse(c.repository)
		require.NoError(t, err)
		assert.Equal(t, c.serves, len(loginsFor(t, c.key).registries.lookUp(repository)) == 1, "%s for %s", c.key, c.repository)
	}
}
