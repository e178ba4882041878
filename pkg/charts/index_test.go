package charts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// indexes each list app 1.0.0 at right.tgz.
var indexes = map[string]string{
	"as Helm writes it": "apiVersion: v1\nentries:\n  aaa:\n  - urls:\n    - wrong.tgz\n    version: 1.0.0\n  app:\n  - urls:\n    - right.tgz\n" +
		"    version: 1.0.0\n  app-b:\n  - {urls: [wrong.tgz], version: 1.0.0}\ngenerated: now\n",
	"a BOM, CRLF, comments and quotes": "\ufeff---\r\n# note\r\n\"entries\":\r\n    'app': # note\r\n        -\r\n          urls: [right.tgz]\r\n" +
		"# note\r\n          version: \"1.0.0\"\r\n",
	"a description that looks like an index": "entries:\n  a:\n  - description: |\n      app:\n      - {urls: [wrong.tgz], version: 1.0.0}\n" +
		"  app:\n  - description: |\n      - not an entry\n    urls: [right.tgz]\n    version: 1.0.0\n",
	"invalid entries": "entries:\n  a: 5\n  app:\n  - null\n  - text\n  - {version: 1.0.0}\n  - {version: 1.0.0, urls: wrong.tgz}\n" +
		"  - {version: [1], urls: [wrong.tgz]}\n  - {version: one, urls: [wrong.tgz]}\n  - {version: 1.0.0, urls: [right.tgz], a: 1, a: 2}\n",
	"entries that are not YAML": "entries:\n  a:\n  - b: c: d\n  app:\n  - description: \"open\n  - {version: 1.0.0, urls: [right.tgz]}\n",
	"an alias of another entry": "entries:\n  a:\n  - keywords: &id1 [x]\n  app:\n  - keywords: *id1\n    urls: [right.tgz]\n    version: 1.0.0\n",
	"a list in flow style":      "entries:\n  app: [{version: 1.0.0,\n    urls: [right.tgz]}]\n",
	"a very long line":          "entries:\n  app:\n  - icon: " + strings.Repeat("x", 70<<10) + "\n    urls: [right.tgz]\n    version: 1.0.0",
	"JSON": `{"serverInfo": {"a": [1]}, "entries": {"a": [{"urls": ["wrong.tgz"], "version": "1.0.0"}], "b": null,
		"app": [null, 5, {"version": 1}, {"urls": ["right.tgz"], "version": "1.0.0"}]}, "generated": "now"}`,
	"a list that is not closed": "entries:\n  a:\n  - keywords: [x\n  app:\n  - {version: 1.0.0, urls: [right.tgz]}\n",
	"a quote that the next entry seems to close": "entries:\n  app:\n  - description: \"open\n    urls: [wrong.tgz]\n    version: 1.0.0\n" +
		"  - created: \"now\"\n    urls: [right.tgz]\n    version: 1.0.0\n",
	"a field that overrides a merge": "base: &b {version: 1.0.0, urls: [wrong.tgz]}\nentries:\n  app:\n  - <<: *b\n    urls: [right.tgz]\n",
	"a chart that is listed twice":   "entries:\n  app: [{version: 1.0.0, urls: [right.tgz]}]\n  app: [{version: 2.0.0, urls: [wrong.tgz]}]\n",
}

func entryIn(index string) (entry, error) {
	versions, err := newVersionSelector("1.0.0")
	if err == nil {
		err = readIndex(strings.NewReader(index), "app", versions)
	}
	found, missing := versions.result()
	return found, cmp.Or(err, missing)
}

// padded takes an index past 1 MiB, with comments unless it is JSON.
func padded(index string) string {
	line := "\n#"
	if json.Valid([]byte(index)) {
		line = "\n "
	}
	return index + strings.Repeat(line+strings.Repeat(" ", 1022), 1025)
}

func TestUnusualAndBrokenIndexes(t *testing.T) {
	for reason, index := range indexes {
		for _, text := range []string{index, padded(index)} {
			found, err := entryIn(text)
			assert.NoError(t, err, reason)
			assert.Equal(t, "right.tgz", found.URL, reason)
		}
	}
	for index, want := range map[string]error{
		"entries:\n  other: []": errNoChart, "entries:\n  app: []": errNoVersion, `{"entries": {}}`: errNoChart,
		"<html>": errBadIndex, `{"entries": {"app": [`: errBadIndex, "": errBadIndex,
	} {
		for _, text := range []string{index, padded(index)} {
			_, err := entryIn(text)
			assert.Equal(t, want, err, index)
		}
	}
}

func FuzzReadIndex(f *testing.F) {
	for _, seeds := range []map[string]string{indexes, validIndexes} {
		for _, index := range seeds {
			if len(index) < 1000 {
				f.Add(index)
			}
		}
	}
	f.Fuzz(func(t *testing.T, index string) { compareWithHelmsParser(t, index) })
}

// FuzzScanWrittenIndex puts any text into an index as Helm writes it, where it may hide no entry.
func FuzzScanWrittenIndex(f *testing.F) {
	for _, text := range []string{"plain", "a\n- b\n", "\n\napp:\n---\n# c", strings.Repeat("folded: text ", 20), "*alias"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		listing := func(url string) []map[string]any {
			return []map[string]any{{"description": text, "keywords": []string{text}, "urls": []string{url}, "version": "1.0.0"}}
		}
		index, err := yaml.Marshal(map[string]any{"entries": map[string]any{"a": listing("wrong.tgz"), "app": listing("right.tgz")}})
		if err != nil {
			return
		}
		found, err := entryIn(string(index))
		require.NoError(t, err, "%s", index)
		require.Equal(t, "right.tgz", found.URL, "%s", index)
	})
}

// writeLargeIndex writes 60 MB as it goes, so that the server holds none of it. The wanted chart comes last.
func writeLargeIndex(w io.Writer, start, chart, entry, end string, versionsPerChart int) {
	description := strings.Repeat("A chart that installs things. ", 25)
	written, _ := io.WriteString(w, start)
	for i := 0; written < 60_000_000; i++ {
		if i > 0 && i%versionsPerChart == 0 {
			fmt.Fprintf(w, chart, fmt.Sprint("chart", i))
		}
		n, err := fmt.Fprintf(w, entry, description, i, fmt.Sprint("0.0.", i))
		written += n
		if err != nil {
			return
		}
	}
	_, _ = io.WriteString(w, end)
}

func BenchmarkA60MBIndex(b *testing.B) {
	const (
		yamlEntry = "  - apiVersion: v2\n    description: %s\n    digest: \"%064d\"\n    urls:\n    - old.tgz\n    version: %s\n"
		yamlLast  = "  - urls:\n    - app.tgz\n    version: 1.0.0\n"
		jsonEntry = `{"apiVersion":"v2","description":"%s","digest":"%064d","urls":["old.tgz"],"version":"%s"},`
	)
	for name, write := range map[string]func(io.Writer){
		"YAML": func(w io.Writer) {
			writeLargeIndex(w, "entries:\n  a:\n", "  %s:\n", yamlEntry, "  app:\n"+yamlLast, 500)
		},
		"YAML of one chart": func(w io.Writer) {
			writeLargeIndex(w, "entries:\n  app:\n", "", yamlEntry, yamlLast, 1<<30)
		},
		"JSON": func(w io.Writer) {
			writeLargeIndex(w, `{"entries":{"a":[`, `{}],"%s":[`, jsonEntry, `{}],"app":[{"urls":["app.tgz"],"version":"1.0.0"}]}}`, 500)
		},
	} {
		b.Run(name, func(b *testing.B) {
			server := serve(b, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/index.yaml" {
					write(w)
				} else {
					_, _ = w.Write(archiveOf(b, "1.0.0"))
				}
			})
			debug.FreeOSMemory()
			var peak uint64
			for b.Loop() {
				download := NewFetcher(b.Context(), Options{}).Start(app(server.URL, "1.0.0"), anonymous)
				for ; download.running(); time.Sleep(time.Millisecond) {
					peak = max(peak, heldMemory())
				}
				_, err := download.Result()
				require.NoError(b, err)
			}
			b.ReportMetric(float64(peak)/mebibyte, "peak-MiB")
		})
	}
}

// heldMemory is all that the runtime has from the system and has not given back, the server's included.
func heldMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
