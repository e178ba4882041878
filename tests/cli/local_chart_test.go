package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// unpublished names a chart that no test serves, and a login that none gives.
var unpublished = "  " + strings.TrimSpace(framework.ChartAt("https://charts.invalid", "1.0.0", framework.WithLogin))

const chartHead = "apiVersion: v2\nname: web\nversion: 0.1.0\n"

// writeChart writes the folder "web", whose chart renders the ConfigMaps "web" and "db".
func (f *folder) writeChart() {
	f.T.Helper()
	for name, text := range framework.GreetingChart {
		f.write("web/"+name, text)
	}
	f.write("web/Chart.yaml", chartHead+"dependencies: [{name: db, version: 1.0.0}]")
	f.write("web/.helmignore", "*.bak")
	f.write("web/templates/old.bak", "{{ broken")
	f.write("web/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0")
	f.write("web/charts/db/templates/db.yaml", framework.ConfigMaps("db"))
}

func TestALocalChartTakesThePlaceOfTheRepositorys(t *testing.T) {
	f := newFolder(t)
	f.writeChart()
	archive, err := chartserver.Pack("web", "2.0.0", framework.GreetingChart)
	require.NoError(t, err)
	f.write("web.tgz", string(archive))
	for _, sdk := range []string{"v3", "v4"} {
		f.write("a.yaml", v2alpha1Object("Template", "helm:", unpublished, "  version: "+sdk, "  valuesTemplate: 'greeting: hi'"))
		assert.ElementsMatch(t, []string{"ConfigMap default/web", "ConfigMap default/db"}, slices.Collect(maps.Keys(f.objects("render -f a.yaml --chart web/"))))
		assert.Equal(t, map[string]any{"key": "hi"}, f.data("render -f a.yaml --chart web.tgz", "ConfigMap default/web"))
	}

	f.write("old.yaml", v1alpha1Template+"  helm: {chart: {repository: {repoUrl: 'https://charts.invalid', name: web}}}")
	assert.Equal(t, map[string]any{"key": "hello"}, f.data("render -f old.yaml --chart web", "ConfigMap default/web"))

	f.edit("a.yaml", framework.WithLogin, "digest: 'sha256:"+strings.Repeat("0", 64)+"'")
	pinned := f.Run("", "render", "-f", "edited.yaml", "--chart", "web")
	assert.Zero(t, pinned.Code)
	assert.Contains(t, pinned.Stderr, "although the Template pins the digest")
}

func TestALocalChartThatCannotServe(t *testing.T) {
	f := newFolder(t)
	f.writeChart()
	f.write("a.yaml", v2alpha1Object("Template", "helm:", unpublished))
	f.write("lacking/Chart.yaml", chartHead+"dependencies: [{name: db, version: 1.0.0}]")
	f.write("nameless/Chart.yaml", "apiVersion: v2")
	f.write("cut.tgz", "\x1f\x8b\x08")
	for path, want := range map[string]string{
		"absent": "there is no such file or folder", ".": "the folder has no Chart.yaml", "web/Chart.yaml": "it is not a chart archive",
		"cut.tgz": "the chart cannot be loaded", "nameless": "the chart cannot be loaded", "lacking": `chart "web" lists dependencies that are missing`,
	} {
		f.fails("render -f a.yaml --chart "+path, "--chart "+path+": "+want)
	}
	f.fails("render -f a.yaml --chart=", "there is no such file or folder")
	f.fails("render -f a.yaml --chart web --max-chart-size 100", "--max-chart-size")
	f.fails(whole+" --chart web", "no Template that is rendered has a chart")
	f.write("b.yaml", strings.NewReplacer("{name: a}", "{name: b}", "name: web", "name: other").Replace(f.read("a.yaml")))
	f.fails("render -f a.yaml -f b.yaml --chart web", "different charts, https://charts.invalid/other and https://charts.invalid/web")
}

func TestRenderAppliesPatchesAndPointsToABadOne(t *testing.T) {
	f := newFolder(t)
	f.writeChart()
	f.write("a.yaml", v2alpha1Object("Template", "parameters: [{name: team, value: red}]", "helm:", unpublished, "  patches:",
		"    - {target: {name: db}, drop: true}",
		"    - remove: [data.key]",
		"      patch: |",
		"        data:",
		"          team: {{ .parameters.team | quote }}"))
	objects := f.objects("render -f a.yaml --chart web --set team=on")
	require.Len(t, objects, 1)
	assert.Equal(t, map[string]any{"team": "on"}, objects["ConfigMap default/web"].Object["data"])

	for _, c := range []struct{ old, replacement, want string }{
		{"| quote", "| quoted", "edited.yaml:13: Template a: spec.helm.patches[1].patch: template line 2:"},
		{"data.key", "data..key", "edited.yaml:10: Template a: spec.helm.patches[1].remove[0]: "},
		{", drop: true", "", "edited.yaml:9: Template a: spec.helm.patches[0]: it does nothing"},
	} {
		f.edit("a.yaml", c.old, c.replacement)
		f.fails("render -f edited.yaml --chart web", c.want)
		assert.Contains(t, f.Run("", "diff", "-f", "edited.yaml").Stderr, c.want)
	}
	f.edit("a.yaml", "name: db", "name: cache")
	f.fails("render -f edited.yaml --chart web", "edited.yaml:9: Template a: spec.helm.patches[0]: the target {name: cache} matches nothing")
}
