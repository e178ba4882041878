package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/chartserver"
)

const unreachable = "SourceAccessible=False/RepositoryUnreachable"

func TestFixingTheSecretHealsAPrivateChart(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]chartserver.Options{
		"basic":  {Username: "deploy", Password: "correct-horse"},
		"bearer": {Token: "correct-horse", TLS: true},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			repository := ns.chartRepository(options, greetingChart)
			tpl := ns.publishChart(revert, chartAt(repository.URL(), "1.0.0", withLogin))
			app := ns.instantiate("app", "")
			assert.EqualValues(t, "Error", tpl.reaches(unreachable, "Secret $NS/login", "does not exist").Phase)

			ns.storeLogin(map[string][]byte{"username": []byte("deploy"), "password": []byte("wrong-horse"), "ca.crt": repository.CA()})
			status := tpl.reaches(unreachable, "401")
			assert.NotContains(t, message(status.Conditions, "SourceAccessible"), "horse")
			app.reaches("Rendered=False/RepositoryUnreachable", "401")

			ns.storeLogin(repository.SecretData())
			status = tpl.reaches("Valid=True/ValidationSucceeded")
			assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256(ns.pack("1.0.0", greetingChart))), status.Chart.Digest)
			app.ready()

			stranger := newNamespace(t)
			stranger.storeLogin(map[string][]byte{"token": []byte("guess"), "ca.crt": repository.CA()})
			stranger.publishChart(revert, chartAt(repository.URL(), "1.0.0", withLogin)).reaches(unreachable, "401")
		})
	}
}

func TestChartFromARegistry(t *testing.T) {
	t.Parallel()
	for more, options := range map[string]chartserver.Options{
		withLogin:         {TLS: true, Username: "deploy", Password: "correct-horse"},
		"plainHTTP: true": {},
	} {
		t.Run(more, func(t *testing.T) {
			ns := parallel(t)
			registry, err := chartserver.NewRegistry(options)
			require.NoError(t, err)
			t.Cleanup(registry.Close)
			require.NoError(t, registry.Push(t.Context(), "web", "1.0.0+build.7", ns.pack("1.0.0+build.7", greetingChart)))
			ns.storeLogin(registry.SecretData())

			ns.publishChart(revert, chartAt(registry.URL(), "v1.0.0+build.7", more))
			ns.instantiate("app", "").ready()
			assert.Equal(t, "hello", ns.configMap("web").field(".data.key"))
		})
	}
}

func TestUnreachableRepositoryIsRetried(t *testing.T) {
	ns := parallel(t)
	repository := ns.chartRepository(chartserver.Options{}, greetingChart)
	ns.publishChart(revert, chartAt(repository.URL(), "2.0.0", "")).reaches(unreachable, "2.0.0", "version")

	repository.Stop()
	tpl := ns.publishChart(revert, chartAt(repository.URL(), "1.0.0", ""))
	app := ns.instantiate("app", "")
	tpl.reaches(unreachable, "refused")
	app.reaches("Ready=False/RepositoryUnreachable")

	require.NoError(t, repository.Start())
	tpl.reaches("SourceAccessible=True/RepositoryReachable")
	app.ready()
}

func TestChartIsPulledOnceAndEvenWithoutADryRun(t *testing.T) {
	ns := parallel(t)
	repository := ns.chartRepository(chartserver.Options{}, chartFiles{"templates/web.yaml": configMaps("'{{ .Release.Name }}'")})
	tpl := ns.publishChart(revert+"parameters: [{name: greeting}]", chartAt(repository.URL(), "1.0.0", ""))
	status := tpl.reaches("DryRunRendered=False/DryRunSkipped")
	assert.Contains(t, summaries(status.Conditions), "SourceAccessible=True/RepositoryReachable")

	for _, name := range []string{"a", "b", "c"} {
		ns.instantiate(name, "").ready()
	}
	assert.Equal(t, 2, repository.Requests(), "the index and the archive")
}

func TestHangingRepositoryDelaysOnlyItsOwnTemplates(t *testing.T) {
	ns := parallel(t)
	repository := ns.chartRepository(chartserver.Options{}, chartFiles{"templates/web.yaml": configMaps("'{{ .Release.Name }}'")})
	resume := repository.Hang()
	ns.publishChart(revert, chartAt(repository.URL(), "1.0.0", ""))
	// There are more of them than the manager has workers.
	var waiting []instance
	for i := range 12 {
		waiting = append(waiting, ns.instantiate(fmt.Sprint("app-", i), ""))
	}
	waiting[11].reaches("Rendered=Unknown/Waiting", "downloaded")

	other := newNamespace(t)
	other.publishChart(revert, other.servedChart(greetingChart))
	other.instantiate("app", "").ready()

	resume()
	for _, app := range waiting {
		app.ready()
	}
}
