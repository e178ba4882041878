package charts

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func dockerConfig(key, entry string) string { return fmt.Sprintf(`{"auths": {%q: %s}}`, key, entry) }

// forwardTo hands requests to a server on loopback, whatever host they name.
func forwardTo(host string) http.HandlerFunc {
	return (&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: host}) }, Transport: &http.Transport{},
	}).ServeHTTP
}

func TestLoginsToARepository(t *testing.T) {
	for reason, options := range map[string]chartserver.Options{
		"basic": basic, "bearer": {Token: "t0ken"}, "a private CA alone": {TLS: true}, "basic under a private CA": basicTLS,
	} {
		t.Run(reason, func(t *testing.T) {
			repository := newRepository(t, options, "1.0.0")
			data := repository.SecretData()
			assertFetches(t, "1.0.0", app(repository.URL(), "1.0.0"), credentialsOf(t, data))
			for key := range data {
				data[key] = append(data[key], '\n')
			}
			assertFetches(t, "1.0.0", app(repository.URL(), "1.0.0"), credentialsOf(t, data))
			_, err := fetch(t, app(repository.URL(), "1.0.0"), anonymous)
			assert.Error(t, err)
		})
	}
}

func TestLoginsToARegistry(t *testing.T) {
	registry := newRegistry(t, basicTLS, "1.0.0")
	const plain = `{"username": "reader", "password": "hunter2"}`
	encoded := fmt.Sprintf(`{"auth": %q}`, base64.StdEncoding.EncodeToString([]byte("reader:hunter2")))
	for _, c := range []struct{ reason, config, refusal string }{
		{"a host", dockerConfig(registry.Host(), plain), ""},
		{"auth in base64", dockerConfig(registry.Host(), encoded), ""},
		{"a URL, as docker login writes it", dockerConfig("https://"+registry.Host()+"/v1/", plain), ""},
		{"the longest path", fmt.Sprintf(`{"auths": {%q: {"auth": "YTpi"}, %q: %s}}`, registry.Host(), registry.Host()+"/charts", plain), ""},
		{"another path", dockerConfig(registry.Host()+"/cha", plain), "has none for this address"},
		{"another port", dockerConfig("127.0.0.1", plain), "has none for this address"},
		{"a wrong password", dockerConfig(registry.Host(), `{"auth": "YTpi"}`), "the login was refused (HTTP 401)"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			credentials := credentialsOf(t, dataOf(secret{".dockerconfigjson": c.config, "ca.crt": string(registry.CA())}))
			if _, err := fetch(t, app(registry.URL(), "1.0.0"), credentials); c.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.refusal)
			}
		})
	}
}

// tokenGate puts a registry behind a bearer challenge, as public registries are.
func tokenGate(t *testing.T, realm string) Source {
	registry := forwardTo(newRegistry(t, chartserver.Options{}, "1.0.0").Host())
	gate := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer t0ken" {
			registry(w, r)
			return
		}
		w.Header().Set("Www-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="charts"`, realm))
		http.Error(w, chartserver.RefusalBody, http.StatusUnauthorized)
	})
	return Source{URL: "oci://" + gate.Listener.Addr().String() + "/charts", Name: "app", Version: "1.0.0", PlainHTTP: true}
}

func TestARegistryWithATokenService(t *testing.T) {
	service := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			http.Error(w, `{"errors": [{"code": "DENIED", "message": "`+chartserver.RefusalBody+`"}]}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"token": "t0ken"}`)
	}))
	defer service.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw}))
	source := tokenGate(t, service.URL)
	for _, good := range []secret{{"username": "reader", "password": "hunter2", "ca.crt": ca}, {"token": "t0ken"}} {
		assertFetches(t, "1.0.0", source, credentialsOf(t, dataOf(good)))
	}
	for _, bad := range []secret{{"username": "reader", "password": "wrong", "ca.crt": ca}, {"token": "wrong"}} {
		_, err := fetch(t, source, credentialsOf(t, dataOf(bad)))
		require.ErrorContains(t, err, "the login was refused (HTTP 401)")
		assert.NotContains(t, err.Error(), chartserver.RefusalBody)
	}

	withoutTLS := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the login was sent without TLS") })
	_, err := fetch(t, tokenGate(t, withoutTLS.URL), credentialsOf(t, dataOf(secret{"username": "reader", "password": "hunter2"})))
	assert.ErrorContains(t, err, "without TLS")
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization")+r.Header.Get("Referer"))
		if r.URL.Path == "/private.tgz" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write(archiveOf(t, "1.0.0"))
	})
	repository := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer t0ken", r.Header.Get("Authorization"))
		switch r.URL.Path {
		case "/index.yaml":
			http.Redirect(w, r, "/moved.yaml", http.StatusFound)
		case "/moved.yaml":
			fmt.Fprintf(w, "entries: {app: [{version: 1.0.0, urls: [%q]}, {version: 2.0.0, urls: [a.tgz]}, {version: 3.0.0, urls: [%q]}]}",
				storage.URL+"/a.tgz", storage.URL+"/private.tgz")
		default:
			http.Redirect(w, r, storage.URL+"/a.tgz", http.StatusFound)
		}
	})
	credentials := credentialsOf(t, dataOf(secret{"token": "t0ken"}))
	for _, version := range []string{"1.0.0", "2.0.0"} {
		_, err := fetch(t, app(repository.URL, version), credentials)
		assert.NoError(t, err)
	}
	_, err := fetch(t, app(repository.URL, "3.0.0"), credentials)
	assert.ErrorContains(t, err, "credentials go only to the repository's own scheme, host and port")
}

func TestAPasswordInTheURLWorksAndIsNotShown(t *testing.T) {
	address := strings.Replace(newRepository(t, basic, "1.0.0").URL(), "//", "//reader:hunter2@", 1)
	assertFetches(t, "1.0.0", app(address, "1.0.0"), anonymous)
	_, err := fetch(t, app(address+"?sig=hunter2", "2.0.0"), anonymous)
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestABadSecretSaysWhatIsWrong(t *testing.T) {
	for want, values := range map[string]secret{
		"no credentials are set":         {"other": "hunter2"},
		"password is not":                {"username": "hunter2"},
		"username is not":                {"password": "hunter2"},
		"token holds a line break":       {"token": "hunter2\nmore"},
		"ca.crt holds no certificate":    {"ca.crt": "hunter2"},
		"is not a Docker config":         {".dockerconfigjson": "hunter2"},
		"not USERNAME:PASSWORD":          {".dockerconfigjson": dockerConfig("a", `{"auth": "hunter2"}`)},
		".dockercfg is not a Docker":     {".dockercfg": "hunter2"},
		".dockercfg has no login":        {".dockercfg": dockerConfig("a", `{"password": "hunter2"}`)},
		"credential helpers are not run": {".dockerconfigjson": `{"credsStore": "hunter2"}`},
	} {
		_, err := CredentialsFrom(dataOf(values))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.NotContains(t, fmt.Sprintf("%+v", credentialsOf(t, dataOf(secret{"token": "hunter2"}))), "hunter2")
}
