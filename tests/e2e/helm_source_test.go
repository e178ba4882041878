package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const unreachable = "SourceAccessible=False/RepositoryUnreachable"

func TestFixingTheSecretHealsAPrivateChart(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]chartserver.Options{
		"basic":  {Username: "deploy", Password: "correct-horse"},
		"bearer": {Token: "correct-horse", TLS: true},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			repository := ns.ChartRepository(options, framework.GreetingChart)
			tpl := ns.PublishChart(framework.Revert, framework.ChartAt(repository.URL(), "1.0.0", framework.WithLogin))
			app := ns.Instantiate("app", "")
			assert.EqualValues(t, "Error", tpl.Reaches(unreachable, "Secret $NS/login", "does not exist").Phase)

			ns.StoreLogin(map[string][]byte{"username": []byte("deploy"), "password": []byte("wrong-horse"), "ca.crt": repository.CA()})
			status := tpl.Reaches(unreachable, "401")
			assert.NotContains(t, framework.Message(status.Conditions, "SourceAccessible"), "horse")
			app.Reaches("Rendered=False/RepositoryUnreachable", "401")

			ns.StoreLogin(repository.SecretData())
			status = tpl.Reaches("Valid=True/ValidationSucceeded")
			assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256(ns.Pack("1.0.0", framework.GreetingChart))), status.Chart.Digest)
			app.Ready()

			stranger := framework.NewNamespace(t)
			stranger.StoreLogin(map[string][]byte{"token": []byte("guess"), "ca.crt": repository.CA()})
			stranger.PublishChart(framework.Revert, framework.ChartAt(repository.URL(), "1.0.0", framework.WithLogin)).Reaches(unreachable, "401")
		})
	}
}

func TestChartFromARegistry(t *testing.T) {
	t.Parallel()
	for more, options := range map[string]chartserver.Options{
		framework.WithLogin: {TLS: true, Username: "deploy", Password: "correct-horse"},
		"plainHTTP: true":   {},
	} {
		t.Run(more, func(t *testing.T) {
			ns := framework.Parallel(t)
			registry, err := chartserver.NewRegistry(options)
			require.NoError(t, err)
			t.Cleanup(registry.Close)
			require.NoError(t, registry.Push(t.Context(), "web", "1.0.0+build.7", ns.Pack("1.0.0+build.7", framework.GreetingChart)))
			ns.StoreLogin(registry.SecretData())

			ns.PublishChart(framework.Revert, framework.ChartAt(registry.URL(), "v1.0.0+build.7", more))
			ns.Instantiate("app", "").Ready()
			assert.Equal(t, "hello", ns.ConfigMap("web").Field(".data.key"))
		})
	}
}

func TestChartInAnImageIndexWithAKubeletLogin(t *testing.T) {
	ns := framework.Parallel(t)
	registry, err := chartserver.NewRegistry(chartserver.Options{TLS: true, Username: "deploy", Password: "correct-horse"})
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	require.NoError(t, registry.Push(t.Context(), "web", "chart", ns.Pack("1.0.0", framework.GreetingChart)))
	require.NoError(t, registry.PushImage(t.Context(), "web", "image"))
	require.NoError(t, registry.PushIndex(t.Context(), "web", "1.0.0", "image", "chart"))
	pattern, auth := strings.Replace(registry.Host(), "127", "*", 1), base64.RawStdEncoding.EncodeToString([]byte("deploy:correct-horse"))
	ns.StoreLogin(map[string][]byte{".dockercfg": fmt.Appendf(nil, `{%q: {"auth": %q}}`, pattern, auth), "ca.crt": registry.CA()})

	ns.PublishChart(framework.Revert, framework.ChartAt(registry.URL(), "1.0.0", framework.WithLogin))
	ns.Instantiate("app", "").Ready()
	assert.Equal(t, "hello", ns.ConfigMap("web").Field(".data.key"))
}

func TestRepositoryThatAsksForAPauseIsLeftAlone(t *testing.T) {
	ns := framework.Parallel(t)
	var requests atomic.Int64
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	t.Cleanup(busy.Close)
	ns.PublishChart(framework.Revert, framework.ChartAt(busy.URL, "1.0.0", "")).Reaches(unreachable, "asks for a pause")
	ns.Instantiate("app", "").Reaches("Ready=False/RepositoryUnreachable", "asks for a pause")

	// Settle returns only when no worker is busy and no download runs.
	ns.Settle()
	assert.EqualValues(t, 1, requests.Load())
}

func TestUnreachableRepositoryIsRetried(t *testing.T) {
	ns := framework.Parallel(t)
	repository := ns.ChartRepository(chartserver.Options{}, framework.GreetingChart)
	ns.PublishChart(framework.Revert, framework.ChartAt(repository.URL(), "2.0.0", "")).Reaches(unreachable, "2.0.0", "version")

	repository.Stop()
	tpl := ns.PublishChart(framework.Revert, framework.ChartAt(repository.URL(), "1.0.0", ""))
	app := ns.Instantiate("app", "")
	tpl.Reaches(unreachable, "refused")
	app.Reaches("Ready=False/RepositoryUnreachable")

	require.NoError(t, repository.Start())
	tpl.Reaches("SourceAccessible=True/RepositoryReachable")
	app.Ready()
}

func TestChartIsPulledOnceAndEvenWithoutADryRun(t *testing.T) {
	ns := framework.Parallel(t)
	repository := ns.ChartRepository(chartserver.Options{}, framework.ChartFiles{"templates/web.yaml": framework.ConfigMaps("'{{ .Release.Name }}'")})
	tpl := ns.PublishChart(framework.Revert+"parameters: [{name: greeting}]", framework.ChartAt(repository.URL(), "1.0.0", ""))
	status := tpl.Reaches("DryRunRendered=False/DryRunSkipped")
	assert.Contains(t, framework.Summaries(status.Conditions), "SourceAccessible=True/RepositoryReachable")

	for _, name := range []string{"a", "b", "c"} {
		ns.Instantiate(name, "").Ready()
	}
	assert.Equal(t, 2, repository.Requests(), "the index and the archive")
}

func TestHangingRepositoryDelaysOnlyItsOwnTemplates(t *testing.T) {
	ns := framework.Parallel(t)
	repository := ns.ChartRepository(chartserver.Options{}, framework.ChartFiles{"templates/web.yaml": framework.ConfigMaps("'{{ .Release.Name }}'")})
	resume := repository.Hang()
	ns.PublishChart(framework.Revert, framework.ChartAt(repository.URL(), "1.0.0", ""))
	// There are more of them than the manager has workers.
	var waiting []framework.Instance
	for i := range 12 {
		waiting = append(waiting, ns.Instantiate(fmt.Sprint("app-", i), ""))
	}
	waiting[11].Reaches("Rendered=Unknown/Waiting", "downloaded")

	other := framework.NewNamespace(t)
	other.PublishChart(framework.Revert, other.ServedChart(framework.GreetingChart))
	other.Instantiate("app", "").Ready()

	resume()
	for _, app := range waiting {
		app.Ready()
	}
}
