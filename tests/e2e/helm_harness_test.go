package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/tests/chartserver"
)

// chartFiles maps a chart's paths to their text. In a test, the chart is always named "web".
type chartFiles map[string]string

// forBothSDKs runs a test for each major version of Helm, and gives it that line of spec.helm.
func forBothSDKs(t *testing.T, test func(ns *namespace, sdk string)) {
	t.Helper()
	t.Parallel()
	for _, version := range []string{"v3", "v4"} {
		t.Run(version, func(t *testing.T) { test(parallel(t), "version: "+version+"\n") })
	}
}

func (ns *namespace) pack(version string, files chartFiles) []byte {
	ns.t.Helper()
	expanded := chartFiles{}
	for path, text := range files {
		expanded[path] = ns.expand(text)
	}
	archive, err := chartserver.Pack("web", version, expanded)
	require.NoError(ns.t, err)
	return archive
}

// chartRepository serves version 1.0.0 of a chart until the test ends.
func (ns *namespace) chartRepository(options chartserver.Options, files chartFiles) *chartserver.Repository {
	ns.t.Helper()
	repository, err := chartserver.NewRepository(options)
	require.NoError(ns.t, err)
	ns.t.Cleanup(repository.Stop)
	repository.Add("web", "1.0.0", ns.pack("1.0.0", files))
	return repository
}

// chartAt returns the line of spec.helm that names a chart. more goes inside its repository map.
func chartAt(url, version, more string) string {
	return fmt.Sprintf("chart: {repository: {url: %q, name: web, version: %q, %s}}\n", url, version, more)
}

// servedChart serves a chart to anybody, and returns the line of spec.helm that names it.
func (ns *namespace) servedChart(files chartFiles) string {
	ns.t.Helper()
	return chartAt(ns.chartRepository(chartserver.Options{}, files).URL(), "1.0.0", "")
}

func valuesTemplate(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return "valuesTemplate: " + string(quoted) + "\n"
}

// publishChart creates or replaces the Template "app". spec is YAML, less helm, which is the YAML of spec.helm.
func (ns *namespace) publishChart(spec, helm string) template {
	ns.t.Helper()
	ns.apply(manifest("Template", "name: app", "spec:\n"+indent(spec+"\nhelm:\n"+indent(helm))))
	return template{ns.object("Template", "app")}
}

const withLogin = "auth: {secretRef: {name: login}}"

func (ns *namespace) storeLogin(data map[string][]byte) {
	ns.t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns.name, Name: "login"}}
	_, err := controllerutil.CreateOrUpdate(ns.t.Context(), cluster.Client, secret, func() error {
		secret.Data = data
		return nil
	})
	require.NoError(ns.t, err)
}

// greetingChart renders the ConfigMap "web" from the value "greeting".
var greetingChart = chartFiles{
	"values.yaml":        "greeting: hello",
	"templates/web.yaml": configMap("web", "{{ .Values.greeting | quote }}"),
}

const (
	greetingParameter = "parameters: [{name: greeting, value: hello}]\n"
	greetingValues    = "greeting: {{ .parameters.greeting | quote }}"
)

func greet(greeting string) string {
	return fmt.Sprintf("parameters: [{name: greeting, value: %q}]\n", greeting)
}
