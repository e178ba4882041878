package render_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

type files = map[string]string

func bothSDKs(t *testing.T, test func(t *testing.T, v4 bool)) {
	t.Helper()
	t.Run("v3", func(t *testing.T) { test(t, false) })
	t.Run("v4", func(t *testing.T) { test(t, true) })
}

func packed(t testing.TB, name string, content files) []byte {
	t.Helper()
	archive, err := chartserver.Pack(name, "1.0.0", content)
	require.NoError(t, err)
	return archive
}

func chartRequest(t testing.TB, v4 bool, content files) render.Request {
	t.Helper()
	return render.Request{
		Helm: &render.Helm{Archive: packed(t, "app", content), V4: v4}, Instance: render.Instance{Name: "web", Namespace: "team"},
	}
}

// thing is a chart with one object, whose field out is given.
func thing(out string) files { return files{"templates/thing.yaml": header + "out: " + out} }

func outOf(t *testing.T, result *render.Result) any {
	t.Helper()
	return objects(t, result)[0]["out"]
}

func errorOf(req render.Request) error {
	_, err := render.Run(req, render.Limits{})
	return err
}

func TestWhatAChartSees(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	long := strings.Repeat("a", 43) + "." + strings.Repeat("b", 20)
	for _, c := range []struct {
		reason, action, want string
		change               func(*render.Request)
	}{
		{"always a first install", `{{ with .Release }}{{ .Name }} {{ .Namespace }} {{ .IsInstall }} {{ .IsUpgrade }} {{ .Revision }}{{ end }}`,
			"^web team true false 1$", func(*render.Request) {}},
		{"a given release name", `{{ .Release.Name }}`, "^other$", func(r *render.Request) { r.Helm.ReleaseName = "other" }},
		{"53 characters stay", `{{ .Release.Name }}`, "^a{43}.b{9}$", func(r *render.Request) { r.Instance.Name = long[:53] }},
		{"more are cut and hashed", `{{ .Release.Name }}`, "^a{43}-[0-9a-f]{8}$", func(r *render.Request) { r.Instance.Name = long }},
		{"the valuesTemplate has the context", `{{ .Values.a }}`, "^x web$", func(r *render.Request) {
			r.Body, r.Parameters = "a: {{ .parameters.a }} {{ .instance.name }}", values{"a": "x"}
		}},
		{"set beats rendered beats literal", `{{ toJson .Values }}`, `^{"a":1,"m":{"b":2,"c":3,"d":"4","l":\["x","y"\]}}$`, func(r *render.Request) {
			r.Helm.Values, r.Body = "{a: 1, m: {b: 1, c: 1}}", "m: {b: 2, c: 2}"
			r.Helm.Set = []render.SetValue{{Name: "m.c", Value: "3"}, {Name: "m.d", Value: "4", ForceString: true}, {Name: "m.l", Value: "{x,y}"}}
		}},
		{"the cluster's version", `{{ with .Capabilities.KubeVersion }}{{ .Version }} {{ .Major }} {{ .Minor }}{{ end }}`,
			"^v1.34.2-eks-1 1 34$", func(r *render.Request) { r.Helm.KubeVersion = "v1.34.2-eks-1" }},
		{"the cluster's APIs alone", `{{ range list "x.io/v1" "x.io/v1/X" "apps/v1" }}{{ $.Capabilities.APIVersions.Has . }},{{ end }}`,
			"^true,true,false,$", func(r *render.Request) { r.Helm.APIVersions = []string{"x.io/v1/X", "x.io/v1"} }},
		{"Helm's APIs by default", `{{ .Capabilities.APIVersions.Has "apps/v1" }}`, "^true$", func(*render.Request) {}},
		{"no DNS", `[{{ getHostByName "localhost" }}]`, `^\[\]$`, func(*render.Request) {}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			bothSDKs(t, func(t *testing.T, v4 bool) {
				req := chartRequest(t, v4, thing("|-\n  "+c.action))
				c.change(&req)
				assert.Regexp(t, c.want, outOf(t, pool.mustRender("a", req)))
			})
		})
	}
}

func TestEachSDKUsesItsOwnEngineAndLoader(t *testing.T) {
	content := thing(`{{ mustToYaml .Values.b }}`)
	content["values.yaml"] = "a: 1\n---\nb: second document"
	assert.Equal(t, "second document", outOf(t, mustRun(t, chartRequest(t, true, content))))
	assert.ErrorContains(t, errorOf(chartRequest(t, false, content)), `function "mustToYaml" not defined`)
}

func TestRootParameters(t *testing.T) {
	req := render.Request{Body: header + "out: {{ .NAME }}", Parameters: values{"NAME": "x"}, RootParameters: true}
	assert.Equal(t, "x", outOf(t, mustRun(t, req)))
	req.Body = "{{ .instance.name }}"
	assert.ErrorContains(t, errorOf(req), `no entry for key "instance"`)
}

func TestChartMessages(t *testing.T) {
	const chart = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	for _, c := range []struct {
		reason     string
		content    files
		body, want string
	}{
		{"syntax", thing("{{ if }}"), "", "(app/templates/thing.yaml:4): missing value for if"},
		{"required", thing(`{{ required "set a host" .Values.host }}`), "", "(app/templates/thing.yaml:4:8): set a host"},
		{"a missing map", thing("{{ .Values.a.b }}"), "", "app/templates/thing.yaml:4:15"},
		{"no environment", thing(`{{ env "HOME" }}`), "", `function "env" not defined`},
		{"rendered YAML", thing("1\n---\n\na: b: c"), "", "rendered app/templates/thing.yaml, line 7: invalid YAML"},
		{"a duplicate", files{"templates/a.yaml": header, "templates/b.yaml": header}, "",
			`app/templates/b.yaml, line 1: Thing "thing" is a duplicate of the object in app/templates/a.yaml, line 1`},
		{"a broken CRD", files{"crds/a.yaml": "\nkind: X"}, "", "app/crds/a.yaml, line 2: apiVersion is missing"},
		{"broken defaults", files{"values.yaml": "a: b: c"}, "", "cannot load values.yaml"},
		{"a library", files{"Chart.yaml": chart + "type: library"}, "", "library chart, which cannot be installed"},
		{"an absent dependency", files{"Chart.yaml": chart + "dependencies: [{name: db, version: 1.0.0}]"}, "", "missing from its charts/ folder: db"},
		{"every violation, in order", files{"values.schema.json": `{"additionalProperties": {"type": "string"}}`}, "{c: 1, a: 1, b: 1}",
			"at '/a': got number, want string; at '/b': got number, want string; at '/c'"},
		{"the valuesTemplate", nil, "\n{{ .parameters.x }}", "valuesTemplate: template line 2: .parameters.x"},
		{"its YAML", nil, "\na: b: c", "rendered values, line 2: invalid YAML"},
		{"its type", nil, "- a", "the values must be a map"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			bothSDKs(t, func(t *testing.T, v4 bool) {
				req := chartRequest(t, v4, c.content)
				req.Body = c.body
				assert.ErrorContains(t, errorOf(req), c.want)
			})
		})
	}
	for want, chart := range map[string]*render.Helm{
		"the chart cannot be loaded":   {Archive: []byte("\x1f\x8b not a chart")},
		`release name "Bad_Name"`:      {Archive: packed(t, "app", nil), ReleaseName: "Bad_Name"},
		`the value "a" cannot be set;`: {Archive: packed(t, "app", nil), Set: []render.SetValue{{Name: "a", Value: "x,hunter2"}}},
	} {
		err := errorOf(render.Request{Helm: chart, Instance: render.Instance{Name: "web"}})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestASchemaReadsNoFileAndNoNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	bothSDKs(t, func(t *testing.T, v4 bool) {
		for _, schema := range []string{
			`{"$ref": "` + server.URL + `"}`, `{"$schema": "` + server.URL + `"}`, `{"$ref": "file://` + file + `"}`, `{"$ref": "` + file + `"}`,
		} {
			subchart := string(packed(t, "sub", files{"values.schema.json": schema}))
			for _, content := range []files{{"values.schema.json": schema}, {"charts/sub-1.0.0.tgz": subchart}} {
				assert.ErrorContains(t, errorOf(chartRequest(t, v4, content)), "may not refer to a file or the network", schema)
			}
		}
	})
}

func TestWhatHelmAcceptsIsMadeFitToApply(t *testing.T) {
	const pod = `{containers: [{name: c, env: [{name: A, value: "1"}, {name: B}, {name: A, value: "2"}]}], initContainers: [{env: [{name: A}]}]}`
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, files{
			"templates/a.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: p, labels: {version: }}\nspec: " + pod,
			"templates/b.yaml": "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: j-, annotations: {helm.sh/hook: pre-install}}\n" +
				"spec: {template: {spec: " + pod + "}}",
		})
		result := mustRun(t, req)
		assert.Equal(t, []values{{
			"apiVersion": "v1", "kind": "Pod", "metadata": values{"name": "p", "labels": values{"version": nil}},
			"spec": values{
				"containers":     []any{values{"name": "c", "env": []any{values{"name": "B"}, values{"name": "A", "value": "2"}}}},
				"initContainers": []any{values{"env": []any{values{"name": "A"}}}},
			},
		}}, objects(t, result))
		hooks, err := result.Hooks()
		require.NoError(t, err)
		assert.Regexp(t, "^j-[0-9a-f]{6}$", hooks[0].Object.GetName())
		const warning = `: container "c" sets the variable "A" more than once; the last entry is kept`
		assert.Equal(t, []string{`Pod "p"` + warning, fmt.Sprintf("Job %q", hooks[0].Object.GetName()) + warning}, result.Warnings)
		assert.Equal(t, result, mustRun(t, req), "the hook keeps its name")
	})
}

func TestAParameterCannotBringAnActionIntoAChart(t *testing.T) {
	request := func(body string, v any) render.Request {
		req := chartRequest(t, false, thing(`{{ tpl .Values.a . | quote }}`))
		req.Body, req.Parameters, req.Untrusted = "{{ $v := .parameters.v }}"+body, values{"v": v, "ok": "x"}, []string{"v", "ok"}
		return req
	}
	for _, c := range []struct {
		reason, body string
		value        any
	}{
		{"a string", "a: {{ quote $v }}", "{{ evil }}"},
		{"even unused", "a: x", "{{"},
		{"deep in a value", "a: x", values{"list": []any{values{"k": "{{ evil }}"}}}},
		{"a key", "a: x", values{"{{ evil }}": ""}},
		{"base64", "a: {{ b64dec $v | quote }}", "e3sgZXZpbCB9fQ=="},
		{"an escape in JSON", "a: {{ mustFromJson $v | quote }}", `"\u007b\u007b evil }}"`},
		{"an escape in YAML", "a: {{ $v }}", `"\x7b\x7b evil }}"`},
		{"a tag in YAML", "a: {{ $v }}", "!!binary e3sgZXZpbCB9fQ=="},
		{"two halves", `a: {{ join "" $v | quote }}`, []any{"{", "{ evil }}"}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			err := errorOf(request(c.body, c.value))
			var injection *render.InjectionError
			require.ErrorAs(t, err, &injection)
			assert.Equal(t, []string{"v"}, injection.Parameters)
			assert.Regexp(t, `^parameter "v": the value contains {{.*raw: true`, err.Error())
			assert.NotContains(t, err.Error(), "evil")
		})
	}
	t.Run("the publisher's own action, beside harmless braces", func(t *testing.T) {
		req := request(`a: {{ print "{{ .Release.Name }} " $v | quote }}`, `{"a":{"b":"\\!"}}`)
		assert.Equal(t, `web {"a":{"b":"\\!"}}`, outOf(t, mustRun(t, req)))
	})
	t.Run("a raw parameter", func(t *testing.T) {
		req := request("a: {{ quote $v }}", "{{ .Release.Name }}")
		req.Untrusted = []string{"ok"}
		assert.Equal(t, "web", outOf(t, mustRun(t, req)))
	})
	t.Run("a line break adds no value", func(t *testing.T) {
		assert.ErrorAs(t, errorOf(request("a: {{ $v }}", "x\nprivileged: true")), new(*render.InjectionError))
		assert.Equal(t, pem, outOf(t, mustRun(t, request("a: |{{ nindent 2 $v }}", pem))))
	})
}

func TestAChartsDryRun(t *testing.T) {
	enum := files{"values.schema.json": `{"properties": {"env": {"enum": ["dev"]}}}`}
	for _, c := range []struct {
		reason     string
		content    files
		body, want string
	}{
		{"a label is made up", thing(`{{ required "m" .Values.env }}`), `env: {{ index .instance.labels "env" | quote }}`, ""},
		{"a made-up label proves nothing", enum, "env: {{ .instance.labels.env }}", ""},
		{"nor does an empty lookup", thing(`{{ (lookup "v1" "Secret" "team" "s").data.key }}`), "", ""},
		{"a bad value fails", enum, "env: prod", "at '/env'"},
		{"a missing value fails", thing(`{{ required "set a host" .Values.host }}`), "", "set a host"},
		{"syntax fails whatever the labels", thing("{{ if }}"), "env: {{ .instance.labels.env }}", "missing value for if"},
		{"bad YAML fails after a lookup", thing(`{{ lookup "v1" "Secret" "team" "s" }}: a: b`), "", "invalid YAML"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			bothSDKs(t, func(t *testing.T, v4 bool) {
				req := chartRequest(t, v4, c.content)
				req.Body, req.Mode = c.body, render.DryRun
				if err := errorOf(req); c.want == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, c.want)
				}
			})
		})
	}
	assert.NoError(t, errorOf(render.Request{Helm: &render.Helm{}, Mode: render.ParseOnly, Body: "a: {{ .parameters.a }}"}))
	assert.ErrorContains(t, errorOf(render.Request{Helm: &render.Helm{}, Mode: render.ParseOnly, Body: "{{ if }}"}), "line 1")
}

// Helm drops and renames subcharts in place, and templates can change the values and the metadata.
func TestConcurrentRendersDoNotAffectEachOther(t *testing.T) {
	content := thing(`{{ .Values.id }} {{ .Values.map | len }} {{ first .Chart.Keywords }} {{ len .Subcharts }}` +
		`{{ $_ := set .Values.map .Release.Name 1 }}{{ $_ := sortAlpha .Chart.Keywords }}`)
	content["values.yaml"], content["values.schema.json"] = "map: {}", `{"required": ["id"]}`
	content["Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0, keywords: [z, a]," +
		" dependencies: [{name: sub, version: 1.0.0, alias: db, condition: db.use}]}"
	content["charts/sub-1.0.0.tgz"] = string(packed(t, "sub", files{"crds/a.yaml": header}))
	archive, pool := packed(t, "app", content), newPool(t, render.PoolOptions{Workers: 3})
	results, failures := make([]*render.Result, 48), make([]error, 48)
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() {
			req := render.Request{
				Helm: &render.Helm{Archive: archive, V4: i%4 < 2, APIVersions: []string{fmt.Sprint("v", i%5)}},
				Body: fmt.Sprintf(`{id: %d, db: {use: %t}}`, i, i%2 == 1), Instance: render.Instance{Name: fmt.Sprint("i", i)},
			}
			if i%3 == 0 {
				results[i], failures[i] = pool.Start(req.Instance.Name, req).Result()
			} else {
				results[i], failures[i] = render.Run(req, render.Limits{})
			}
		})
	}
	running.Wait()
	require.NoError(t, errors.Join(failures...))
	for i, result := range results {
		assert.Equal(t, fmt.Sprint(i, " 0 z ", i%2), outOf(t, result))
		crds, err := result.CRDs()
		assert.NoError(t, err)
		assert.Len(t, crds, i%2)
	}
}

func TestAWorkerIsSentAChartOnce(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Workers: 1})
	req := chartRequest(t, false, thing("{{ .Release.Name }}"))
	req.Helm.Digest = "known"
	first := pool.mustRender("a", req)
	req.Helm.Archive = nil
	assert.Same(t, first, pool.mustRender("a", req), "the archive is no part of the key")
	req.Instance.Name = "second"
	assert.Equal(t, "second", outOf(t, pool.mustRender("a", req)))
}

func BenchmarkAFleetOfOneChart(b *testing.B) {
	content := files{"values.yaml": "replicas: 1", "dashboard.json": strings.Repeat("0123456789", 100_000)}
	for i := range 5 {
		content[fmt.Sprintf("templates/%d.yaml", i)] = fmt.Sprintf(
			"apiVersion: v1\nkind: Thing%d\nmetadata:\n  name: {{ .Release.Name }}\nspec: {{ toYaml .Values | nindent 2 }}", i)
	}
	req := chartRequest(b, false, content)
	req.Helm.Digest = "fleet"
	for i := range 3000 {
		req.Helm.APIVersions = append(req.Helm.APIVersions, fmt.Sprintf("group%d.example.com/v1/Kind%d", i/10, i))
	}
	pool := render.NewPool(render.PoolOptions{Command: []string{os.Args[0], "worker", filepath.Join(b.TempDir(), "workers")}})
	defer pool.Close()
	instances := 0
	for name, step := range map[string]int{"a new instance": 1, "a repeated request": 0} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				instances += step
				req.Instance.Name = fmt.Sprint("i", instances)
				_, err := pool.Start("a", req).Result()
				require.NoError(b, err)
			}
		})
	}
}
