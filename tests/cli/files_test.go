package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func (f *folder) joined() string {
	return f.read("sources.yaml") + "---\n" + f.read("instance.yaml") + "---\n" + f.read("template.yaml")
}

func encode(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestFilesAsPeopleSaveThemGiveTheSameResult(t *testing.T) {
	f := newFolder(t)
	plain := f.joined()
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	for name, text := range map[string]string{
		"a byte order mark":     "\ufeff" + plain,
		"CRLF":                  windows,
		"PowerShell's UTF-16":   encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), windows),
		"big-endian UTF-16":     encode(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), plain),
		"UTF-16 without a mark": encode(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), plain),
		"UTF-32":                encode(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), plain),
		"a JSON List":           f.output("build -o json -f sources.yaml -f instance.yaml -f template.yaml"),
		"an export with status": plain + "status: {phase: Valid}\n",
		"other kinds": "---\n# nothing\n---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: once-}}\n---\n" +
			"{apiVersion: template.openshift.io/v1, kind: Template, metadata: {name: web}}\n---\n" + plain + "---\n",
	} {
		f.write("saved.yaml", text)
		assert.Equal(t, wholeOutput, f.output("render -f saved.yaml"), name)
		assert.Equal(t, framework.Output{Stdout: wholeOutput}, f.Run(text, "render", "-f", "-"), name)
	}

	f.write("saved.yaml", encode(t, charmap.Windows1252, plain))
	f.fails("render -f saved.yaml", "saved.yaml:6: this line is not UTF-8")
	broken := strings.ReplaceAll(strings.Replace(f.read("template.yaml"), "greeting | quote", "nothing", 1), "\n", "\r\n")
	f.write("saved.yaml", encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), broken))
	f.fails("render -f saved.yaml", "saved.yaml:27:")
}

func TestAFolderGivesItsManifests(t *testing.T) {
	f := newFolder(t)
	f.write("kustomization.yaml", "resources: [template.yaml]")
	f.write("notes.txt", "{ not YAML")
	f.write(".#template.yaml", "{ not YAML")
	assert.Equal(t, wholeOutput, f.output("render -f ."))
	assert.Equal(t, wholeOutput, f.output("render -f . -f template.yaml"), "a file may be named twice")

	f.write("deep/er/all.YML", f.joined())
	f.fails("render -f deep", "no Template")
	assert.Equal(t, wholeOutput, f.output("render -R -f deep"))
}

func TestTheSamplesRender(t *testing.T) {
	f := newFolder(t)
	root, err := controlplane.Root()
	require.NoError(t, err)
	f.Dir = filepath.Join(root, "config", "samples")
	assert.Contains(t, f.objects("render -f web-app"), "Ingress storefront/shop")
	for _, sample := range []string{"demo", "fan-out", "onboarding", "web-app-kind"} {
		assert.NotEmpty(t, f.objects("render -f "+sample), sample)
	}
}

func TestBuildInlinesIncludedFields(t *testing.T) {
	f := newFolder(t)
	template := v2alpha1Object("Template", "gotemplate: '# nothing'", "status:", "  include: ../status/fields.yaml", "  fields:", "  - {path: own, value: x}")
	f.write("team/a.yaml", template+"{apiVersion: v1, kind: ConfigMap, metadata: {name: beside}}")
	built := f.objects("build -f team/a.yaml")
	assert.Contains(t, built, "ConfigMap /beside")
	require.Contains(t, built, "Template /a")
	assert.Equal(t, map[string]any{"gotemplate": "# nothing", "status": map[string]any{"fields": []any{
		map[string]any{"path": "tier", "value": "gold"}, map[string]any{"path": "own", "value": "x"},
	}}}, built["Template /a"].Object["spec"], "included fields come first, and no default is added")
	assert.Empty(t, f.output("render -f team/a.yaml"), "render inlines them too")

	f.write("team/a.yaml", strings.Replace(template, "value: x", "value: '{{ x'", 1))
	f.fails("render -f team/a.yaml", "team/a.yaml:9: Template a: spec.status: field \"own\"")
	f.write("status/fields.yaml", "fields: [{path: tier, valeu: gold}]")
	f.fails("build -f team/a.yaml", "team/a.yaml:7: Template a: spec.status.include: status/fields.yaml:", "valeu")
	f.write("a.yaml", template)
	f.fails("build -f a.yaml", "a.yaml:7: Template a: spec.status.include: ../status/fields.yaml: no such file")
}
