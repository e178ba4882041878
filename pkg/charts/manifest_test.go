package charts

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	helmregistry "helm.sh/helm/v4/pkg/registry"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// registryWithMembers has a chart and an image, under those tags, for an index to list.
func registryWithMembers(t *testing.T) *chartserver.Registry {
	registry := newRegistry(t, chartserver.Options{})
	require.NoError(t, registry.Push(t.Context(), "app", "chart", archiveOf(t, "1.0.0")))
	require.NoError(t, registry.PushImage(t.Context(), "app", "image"))
	return registry
}

func inRegistry(host, version string) Source {
	return Source{URL: "oci://" + host + "/charts", Name: "app", Version: version, PlainHTTP: true}
}

func TestAChartInAnImageIndexIsTheOneThatHelmPulls(t *testing.T) {
	registry := registryWithMembers(t)
	require.NoError(t, registry.PushIndex(t.Context(), "app", "nested", "image", "chart"))
	helm, err := helmregistry.NewClient(helmregistry.ClientOptPlainHTTP(), helmregistry.ClientOptWriter(io.Discard),
		helmregistry.ClientOptCredentialsFile(t.TempDir()+"/config.json"), helmregistry.ClientOptBasicAuth("any", "any"))
	require.NoError(t, err)
	for reason, members := range map[string][]string{
		"alone": {"chart"}, "after an image": {"image", "chart"}, "before an image": {"chart", "image"}, "in a second index": {"nested"},
	} {
		t.Run(reason, func(t *testing.T) {
			require.NoError(t, registry.PushIndex(t.Context(), "app", "1.0.0", members...))
			pulled, err := helm.Pull(registry.Host() + "/charts/app:1.0.0")
			require.NoError(t, err)
			require.Equal(t, archiveOf(t, "1.0.0"), pulled.Chart.Data)

			assertFetches(t, "1.0.0", inRegistry(registry.Host(), "1.0.0"), anonymous)
			assertFetches(t, "1.0.0", inRegistry(registry.Host(), "^1"), anonymous)
		})
	}
}

func TestAnImageIndexWithoutAChartIsRefused(t *testing.T) {
	registry := registryWithMembers(t)
	require.NoError(t, registry.PushIndex(t.Context(), "app", "1.0.0", "image"))
	assertProblem(t, string(errNotAChart), Options{}, inRegistry(registry.Host(), "1.0.0"), anonymous)
}

func TestTheSearchOfAnImageIndexIsBounded(t *testing.T) {
	registry, last := registryWithMembers(t), "image"
	for level := range 20 {
		tag := fmt.Sprint("level", level)
		require.NoError(t, registry.PushIndex(t.Context(), "app", tag, last, last))
		last = tag
	}
	require.NoError(t, registry.PushIndex(t.Context(), "app", "1.0.0", last))
	_, err := fetch(t, inRegistry(registry.Host(), "1.0.0"), anonymous)
	require.ErrorContains(t, err, "no chart among the first 100 manifests")
	assert.Equal(t, 101, registry.Requests())
}

func TestAMemberOfAnImageIndexMayBeMissingButNotAltered(t *testing.T) {
	registry := registryWithMembers(t)
	require.NoError(t, registry.PushIndex(t.Context(), "app", "1.0.0", "image", "chart"))
	// behind lets change decide what becomes of the image's manifest.
	behind := func(change func(w http.ResponseWriter, manifest string)) Source {
		return inRegistry(serve(t, func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			forwardTo(registry.Host())(answer, r)
			maps.Copy(w.Header(), answer.Header())
			if text := answer.Body.String(); strings.Contains(text, "image.layer") {
				change(w, text)
			} else {
				fmt.Fprint(w, text)
			}
		}).Listener.Addr().String(), "1.0.0")
	}
	assertFetches(t, "1.0.0", behind(func(w http.ResponseWriter, _ string) { w.WriteHeader(http.StatusNotFound) }), anonymous)
	altered := behind(func(w http.ResponseWriter, manifest string) { fmt.Fprint(w, strings.ToUpper(manifest)) })
	assertProblem(t, string(errBadDigest), Options{}, altered, anonymous)
}
