package charts

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	helm3 "helm.sh/helm/v3/pkg/repo"
	helm4 "helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const (
	header      = "apiVersion: v1\nentries:\n"
	rightFields = "name: app, version: 1.0.0, digest: abc, urls: [right.tgz]"
	rightLines  = "    name: app\n    version: 1.0.0\n    digest: abc\n    urls:\n    - right.tgz\n"
	wrongEntry  = "{name: app, version: 1.0.0, urls: [wrong.tgz]}"
)

// validIndexes are read by Helm, and each lists app 1.0.0 at right.tgz with the digest abc.
var validIndexes = map[string]string{
	"aliases of fields under another chart": header + "  a:\n  - {name: a, version: &v 1.0.0, digest: &d abc, urls: &u [right.tgz]}\n" +
		"  app:\n  - name: app\n    version: *v\n    digest: *d\n    urls: *u\n",
	"an alias of a URL":               header + "  a:\n  - {name: a, version: 1.0.0, home: &h right.tgz}\n  app:\n  - {name: app, version: 1.0.0, digest: abc, urls: [*h]}\n",
	"an alias of an entry":            header + "  a:\n  - &e\n" + rightLines + "  app:\n  - *e\n",
	"an alias of a list":              header + "  a: &l\n  - {" + rightFields + "}\n  app: *l\n",
	"an alias as a key":               header + "  a:\n  - {name: &n app, version: 1.0.0}\n  *n : [{" + rightFields + "}]\n",
	"an anchor that is defined again": header + "  a: &l [" + wrongEntry + "]\n  b: &l [{" + rightFields + "}]\n  app: *l\n",
	"merge keys": header + "  a:\n  - &x {name: app, version: 1.0.0}\n  - &y {<<: *x, digest: abc}\n" +
		"  app:\n  - <<: [*y, {urls: [right.tgz]}]\n",
	"merged charts":              header + "  <<: {app: [{" + rightFields + "}]}\n",
	"flow style throughout":      "{apiVersion: v1, entries: {a: [" + wrongEntry + "], app: [{" + rightFields + "},]}}",
	"text after the document":    "{apiVersion: v1, entries: {app: [{" + rightFields + "}]}}}",
	"entries in flow style":      "apiVersion: v1\nentries: {\na: [" + wrongEntry + "], # note ]\napp: [\n{" + rightFields + "}\n]}\n",
	"pairs without braces":       header + "  a: [name: a, ? version : 1.0.0]\n  app: [{\"name\":app, version: 1.0.0, ? digest : abc, icon, urls: [right.tgz]}]\n",
	"a quote closed in column 0": header + "  a:\n  - description: 'it''s\n\n'\n  app:\n  - description: \"one \\\"\n\"\n" + rightLines,
	"an index inside a quote":    header + "  app:\n  - description: '\nentries:\n  app:\n  - " + wrongEntry + "\n# '\n" + rightLines,
	"quotes inside plain text":   header + "  a:\n  - description: it's \"a\n      'b [ {\n      - c\n  app:\n  - icon: a#b\n" + rightLines,
	"block scalars": header + "  app:\n  - description: |+2 # note\n        \"open\n\n      - [\n# note\n    name: app\n" +
		"    version: >-\n      1.0.0\n    digest: |-1\n     abc\n    urls:\n    - >-\n      right.tgz\n",
	"escapes":                           header + "  \"\\x61pp\":\n  - {name: app, version: '1.0.0', digest: \"\\u0061bc\", urls: [\"right\\\n    .tgz\"]}\n",
	"tags":                              "apiVersion: v1\nentries: !!map\n  app: !!seq\n  - !entry {name: app, version: !!str 1.0.0, digest: !!binary YWJj, urls: [! right.tgz]}\n",
	"explicit keys":                     header + "  ? a\n  ? app\n  : - name: app\n      version: 1.0.0\n      digest: abc\n      urls: [right.tgz]\n",
	"keys in any case":                  "apiVersion: v1\nEntries:\n  App: [" + wrongEntry + "]\n  app: [{name: app, Version: 1.0.0, DIGEST: abc, URLs: [right.tgz]}]\n",
	"a directive and a second document": "%YAML 1.1\n--- # note\n" + header + "  app:\n  -\n" + rightLines + "...\n---\n" + header + "  app: [" + wrongEntry + "]\n",
	"a BOM and CRLF":                    "\ufeff" + strings.ReplaceAll(header+"  app:\n  - icon: |\n      a\n# note\n"+rightLines, "\n", "\r\n"),
	"other line breaks":                 "apiVersion: v1\rentries:\u0085  app:\u2028  - icon: a\u2029" + rightLines,
	"JSON with its own escapes": "{\"apiVersion\":\"v1\",\t\"entries\":{\"app\":[{\"description\":\"\\ud83d\\ude00 \\/\",\"name\":\"app\"," +
		"\"version\":\"1.0.0\",\"digest\":\"\\u0061bc\",\"urls\":[\"right.tgz\"]}]}}",
}

func assertReadAsByHelm(t *testing.T, index string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "index.yaml")
	require.NoError(t, os.WriteFile(file, []byte(index), 0o600))
	v3, err := helm3.LoadIndexFile(file)
	require.NoError(t, err)
	inV3, err := v3.Get("app", "1.0.0")
	require.NoError(t, err)
	v4, err := helm4.LoadIndexFile(file)
	require.NoError(t, err)
	inV4, err := v4.Get("app", "1.0.0")
	require.NoError(t, err)

	found, err := entryIn(index)
	require.NoError(t, err)
	assert.Equal(t, entry{Version: "1.0.0", Digest: "abc", URL: "right.tgz"}, found)
	assert.Equal(t, entry{Version: inV3.Version, Digest: inV3.Digest, URL: inV3.URLs[0]}, found)
	assert.Equal(t, entry{Version: inV4.Version, Digest: inV4.Digest, URL: inV4.URLs[0]}, found)
}

func TestAnIndexOfAnySizeIsReadAsHelmReadsIt(t *testing.T) {
	for reason, index := range validIndexes {
		t.Run(reason, func(t *testing.T) {
			assertReadAsByHelm(t, index)
			assertReadAsByHelm(t, padded(index))
		})
	}
	t.Run("UTF-16", func(t *testing.T) {
		index, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(padded(validIndexes["merge keys"]))
		require.NoError(t, err)
		assertReadAsByHelm(t, index)
	})
	t.Run("values that are longer than the reader's buffer", func(t *testing.T) {
		long := strings.Repeat("x", 5*mebibyte)
		assertReadAsByHelm(t, header+"  app:\n  - icon: &i "+long+"\n    description: '"+strings.Repeat(" ", len(long))+"\n'\n"+rightLines)
	})
}

func TestAChartIsDownloadedThroughALargeIndexWithAliases(t *testing.T) {
	repository := newRepository(t, chartserver.Options{}, "1.0.0")
	others := strings.Repeat("  - {name: a, version: 0.1.0, description: 'one\n', urls: [a.tgz]}\n", 100_000)
	repository.SetFile("index.yaml", []byte(header+"  a:\n  - urls: &u [charts/app-1.0.0.tgz]\n"+others+"  app: [{version: 1.0.0, urls: *u}]\n"))
	assertFetches(t, "1.0.0", app(repository.URL(), "1.0.0"), anonymous)
}

// compareWithHelmsParser takes any text. It reports whether Helm's parser finds app 1.0.0 there.
func compareWithHelmsParser(t *testing.T, index string) (listed bool) {
	found, err := entryIn(index)
	if err != nil {
		require.ErrorAs(t, err, new(problem), "no other error is fit for a status")
	}
	var parsed struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	if plain, err := yaml.YAMLToJSONStrict([]byte(index)); err != nil || json.Unmarshal(plain, &parsed) != nil {
		return false
	}
	for _, e := range parsed.Entries["app"] {
		if e.Version == "1.0.0" && len(e.URLs) > 0 && e.URLs[0] != "" {
			// On its way through JSON, a binary value has lost the bytes that are not UTF-8.
			found.Digest, found.URL = string([]rune(found.Digest)), string([]rune(found.URL))
			require.Equal(t, entry{e.Version, e.Digest, e.URLs[0]}, found, "%q", index)
			return true
		}
	}
	return false
}

func TestEditedIndexesAreReadAsByHelmsParser(t *testing.T) {
	pieces := []string{
		"", " ", "  ", "\t", "\n", "\n  ", "\n    ", "\n      ", "\r\n", "\u0085", "#", " # ", "'", "''", `"`, `\`, "- ", "-", "? ", "?",
		": ", ":", ",", "[", "]", "[]", "{", "}", "{}", "|", ">", "|\n", "2", "&e ", "*e", "!t ", "!!str ", "---", "...", "%", "~", "a: ", "a",
	}
	random, seeds, compared := rand.New(rand.NewPCG(1, 1)), slices.Sorted(maps.Values(validIndexes)), 0
	for range 20_000 {
		index := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(index))
			index = index[:at] + pieces[random.IntN(len(pieces))] + index[at+random.IntN(2):]
		}
		if compareWithHelmsParser(t, index) {
			compared++
		}
	}
	assert.Greater(t, compared, 1000)
}
