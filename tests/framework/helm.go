package framework

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// ChartFiles maps a chart's paths to their text. The methods of Namespace always name the chart "web".
type ChartFiles map[string]string

// ForBothSDKs runs a test for each major version of Helm, and gives it that line of spec.helm.
func ForBothSDKs(t *testing.T, test func(ns *Namespace, sdk string)) {
	t.Helper()
	t.Parallel()
	for _, version := range []string{"v3", "v4"} {
		t.Run(version, func(t *testing.T) { test(Parallel(t), "version: "+version+"\n") })
	}
}

// Pack returns the archive of the chart "web".
func (ns *Namespace) Pack(version string, files ChartFiles) []byte {
	ns.T.Helper()
	archive, err := chartserver.Pack("web", version, ns.expandFiles(files))
	require.NoError(ns.T, err)
	return archive
}

func (ns *Namespace) expandFiles(files ChartFiles) ChartFiles {
	expanded := ChartFiles{}
	for path, text := range files {
		expanded[path] = ns.Expand(text)
	}
	return expanded
}

// ChartRepository serves version 1.0.0 of a chart until the test ends.
func (ns *Namespace) ChartRepository(options chartserver.Options, files ChartFiles) *chartserver.Repository {
	ns.T.Helper()
	return ServeChart(ns.T, options, "web", "1.0.0", ns.expandFiles(files))
}

// ServeChart starts a repository that holds one chart, and lasts until the test ends.
func ServeChart(t *testing.T, options chartserver.Options, name, version string, files ChartFiles) *chartserver.Repository {
	t.Helper()
	archive, err := chartserver.Pack(name, version, files)
	require.NoError(t, err)
	repository, err := chartserver.NewRepository(options)
	require.NoError(t, err)
	t.Cleanup(repository.Stop)
	repository.Add(name, version, archive)
	return repository
}

// ChartAt returns the line of spec.helm that names a chart. more goes inside its repository map.
func ChartAt(url, version, more string) string {
	return fmt.Sprintf("chart: {repository: {url: %q, name: web, version: %q, %s}}\n", url, version, more)
}

// ServedChart serves a chart to anybody, and returns the line of spec.helm that names it.
func (ns *Namespace) ServedChart(files ChartFiles) string {
	ns.T.Helper()
	return ChartAt(ns.ChartRepository(chartserver.Options{}, files).URL(), "1.0.0", "")
}

// ValuesTemplate returns that line of spec.helm.
func ValuesTemplate(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return "valuesTemplate: " + string(quoted) + "\n"
}

// PublishChart creates or replaces the Template "app". spec is YAML, less helm, which is the YAML of spec.helm.
func (ns *Namespace) PublishChart(spec, helm string) Template {
	ns.T.Helper()
	ns.Apply(Manifest("Template", "name: app", "spec:\n"+Indent(spec+"\nhelm:\n"+Indent(helm))))
	return Template{ns.Object("Template", "app")}
}

// WithLogin is the argument of ChartAt that names the Secret of StoreLogin.
const WithLogin = "auth: {secretRef: {name: login}}"

// StoreLogin creates or replaces the Secret "login".
func (ns *Namespace) StoreLogin(data map[string][]byte) {
	ns.T.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "login"}}
	_, err := controllerutil.CreateOrUpdate(ns.T.Context(), Cluster.Client, secret, func() error {
		secret.Data = data
		return nil
	})
	require.NoError(ns.T, err)
}

// GreetingChart renders the ConfigMap "web" from the value "greeting".
var GreetingChart = ChartFiles{
	"values.yaml":        "greeting: hello",
	"templates/web.yaml": ConfigMap("web", "{{ .Values.greeting | quote }}"),
}

// The parameter and the values template that give GreetingChart its value.
const (
	GreetingParameter = "parameters: [{name: greeting, value: hello}]\n"
	GreetingValues    = "greeting: {{ .parameters.greeting | quote }}"
)

// Greet returns the spec of an instance that sets the parameter "greeting".
func Greet(greeting string) string {
	return fmt.Sprintf("parameters: [{name: greeting, value: %q}]\n", greeting)
}
