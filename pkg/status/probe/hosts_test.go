package probe

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// teamPolicy answers from a list, so that these tests resolve no name and connect to nothing.
func teamPolicy(t testing.TB, hosts ...string) hostPolicy {
	t.Helper()
	var services []corev1.Service
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
- {metadata: {namespace: team, name: web}, spec: {selector: {a: b}, clusterIP: 192.0.2.1, ports: [{port: 80}, {port: 8443}, {port: 53, protocol: UDP}]}}
- {metadata: {namespace: team, name: alias}, spec: {selector: {a: b}, type: ExternalName, externalName: example.com, ports: [{port: 80}]}}
- {metadata: {namespace: team, name: manual}, spec: {clusterIP: 192.0.2.2, ports: [{port: 80}]}}
- {metadata: {namespace: team, name: headless}, spec: {selector: {a: b}, clusterIP: None, ports: [{port: 80}]}}
- {metadata: {namespace: other, name: theirs}, spec: {selector: {a: b}, clusterIP: 192.0.2.3, ports: [{port: 80}]}}`), &services))
	parsed, err := ParseHosts(hosts)
	require.NoError(t, err)
	return hostPolicy{hosts: parsed, namespace: "team", services: func(context.Context, string) ([]corev1.Service, error) { return services, nil }}
}

func TestHostPolicyAllows(t *testing.T) {
	policy := teamPolicy(t, "Status.example.com", "*.example.org", "198.51.100.1:8080", "[2001:db8::1]:443")
	for url, want := range map[string]string{
		"http://web/healthz":                   "192.0.2.1:80",
		"https://web.team:8443":                "192.0.2.1:8443",
		"http://WEB.team.svc.cluster.local./x": "192.0.2.1:80",
		"http://web.team.svc.example.net":      "192.0.2.1:80",
		"http://192.0.2.1":                     "192.0.2.1:80",
		"https://user:pw@status.example.com":   "status.example.com:443",
		"http://a.b.example.org:81":            "a.b.example.org:81",
		"http://198.51.100.1:8080":             "198.51.100.1:8080",
		"https://[2001:db8::1]":                "[2001:db8::1]:443",
	} {
		got, err := policy.address(t.Context(), url)
		assert.NoError(t, err, url)
		assert.Equal(t, want, got, url)
	}
}

func TestHostPolicyRefuses(t *testing.T) {
	policy := teamPolicy(t, "status.example.com", "*.example.org", "198.51.100.1:8080")
	const unlisted = "--external-hosts"
	for url, want := range map[string]string{
		"http://alias":                          "is an ExternalName",
		"http://manual":                         "has no selector",
		"http://192.0.2.2":                      "has no selector",
		"http://headless":                       "is headless",
		"http://web:22":                         "has no TCP port 22",
		"http://web:53":                         "has no TCP port 53",
		"http://absent":                         unlisted,
		"http://theirs":                         unlisted,
		"http://theirs.other.svc":               unlisted,
		"http://web.other":                      unlisted,
		"http://192.0.2.3":                      unlisted,
		"http://example.org":                    unlisted,
		"http://notexample.org":                 unlisted,
		"http://status.example.com.example.net": unlisted,
		"http://status.example.com@example.net": unlisted,
		"http://198.51.100.1:8081":              unlisted,
		"http://[fe80::1]":                      "link-local",
		"http://web:0":                          "port is not between",
		"ftp://user:hunter2@web":                "not of the form",
		"web":                                   "not of the form",
	} {
		got, err := policy.address(t.Context(), url)
		assert.Empty(t, got, url)
		if assert.ErrorContains(t, err, want, url) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}

	policy.services = func(context.Context, string) ([]corev1.Service, error) { return nil, errors.New("outage") }
	_, err := policy.address(t.Context(), "http://web")
	assert.ErrorIs(t, err, errLookup)
}

func TestParseHostsRefuses(t *testing.T) {
	for _, entry := range []string{"", "*", "http://example.com", "example.com/path", "example.com:0", "a.*.example.com", "fe80::1"} {
		_, err := ParseHosts([]string{entry})
		assert.ErrorContains(t, err, `host "`+entry+`"`)
	}
}

func FuzzHostPolicy(f *testing.F) {
	f.Add("*.example.org:80", "http://web.team.svc/x")
	f.Add("[2001:db8::1]", "https://a@[::ffff:192.0.2.1]:8443")
	policy := teamPolicy(f, "status.example.com")
	f.Fuzz(func(t *testing.T, entry, url string) {
		if hosts, err := ParseHosts([]string{entry}); err == nil {
			assert.NotEmpty(t, hosts[0].name)
		}
		if address, err := policy.address(t.Context(), url); err == nil {
			host, _, _ := net.SplitHostPort(address)
			assert.Contains(t, []string{"192.0.2.1", "status.example.com"}, host)
		}
	})
}
