package render_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/patch"
)

func patchedChart(t *testing.T, content files, patches ...patch.Spec) render.Request {
	t.Helper()
	req := chartRequest(t, false, content)
	req.Helm.Patches = patches
	return req
}

func named(name string) patch.Target { return patch.Target{Name: name} }

func TestPatchesApplyInOrderWithTheContextOfTheValues(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, files{"templates/list.yaml": `{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Thing, metadata: {name: a}, out: {old: 1}}, {apiVersion: v1, kind: Thing, metadata: {name: b}}]}`})
		req.Helm.Patches = []patch.Spec{
			{Target: named("b"), Drop: true},
			{Remove: []string{"out"}, Template: "{metadata: {labels: {mark: set}}, out: {new: {{ .parameters.team }}-{{ .instance.name }} }}"},
			{Target: patch.Target{LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"mark": "set"}}},
				Template: "[{op: move, from: /out/new, path: /out/moved}]"},
			{Template: "{{ if false }}out: never{{ end }}"},
			{Target: named("b"), Template: "out: never", Optional: true},
		}
		for _, team := range []string{"red", "blue"} {
			req.Parameters = values{"team": team}
			result := pool.mustRender("a", req)
			require.Len(t, objects(t, result), 1)
			assert.Equal(t, values{"moved": team + "-web"}, outOf(t, result))
			assert.Empty(t, result.Warnings)
		}
	})
}

func TestEditingAPatchChangesNothingElse(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	req := patchedChart(t, thing(`{own: {{ randAlphaNum 20 }}, given: {{ .Values.given }}, revision: {{ .Release.Revision }} }`))
	req.Body, req.Nonce = "given: {{ randAlphaNum 20 }}", "uid"
	first := pool.mustRender("a", req)
	req.Generated, req.History = first.Generated, func(inputs string) render.History {
		assert.Equal(t, first.Inputs, inputs)
		return render.History{Revision: 1}
	}
	for _, c := range []struct{ patch, team, want string }{
		{"extra: one", "", "one"}, {"extra: two", "", "two"}, {"extra: {{ .parameters.team }}", "red", "red"}, {"extra: {{ .parameters.team }}", "blue", "blue"},
	} {
		req.Helm.Patches, req.Parameters = []patch.Spec{{Template: c.patch}}, values{"team": c.team}
		result := pool.mustRender("a", req)
		assert.Equal(t, c.want, objects(t, result)[0]["extra"])
		assert.Equal(t, outOf(t, first), outOf(t, result))
		assert.Equal(t, first.Inputs, result.Inputs)
		assert.Equal(t, first.Generated, result.Generated, "the stored render is the chart's own")
	}
	req.Helm.Patches = nil
	assert.Equal(t, objects(t, first), objects(t, pool.mustRender("a", req)))
}

func TestAPatchKeepsItsNamedValuesAndItsTime(t *testing.T) {
	remembering := func(name string) patch.Spec {
		return patch.Spec{Template: fmt.Sprintf(`%s: {{ remember %[1]q (randAlphaNum 20) | quote }}`, name)}
	}
	req := patchedChart(t, thing("{{ .Values.shared | quote }}"),
		remembering("a"), remembering("b"), remembering("shared"), patch.Spec{Template: "at: {{ now | quote }}"},
		patch.Spec{Template: `{{ $_ := remember "c" (randAlphaNum 20) }}c: {{ $_ | quote }}`},
		patch.Spec{Template: `{{ $_ := remember "d" (randAlphaNum 20) }}d: {{ $_ | quote }}`})
	req.Body = `shared: {{ remember "shared" (randAlphaNum 20) | quote }}`
	first := mustRun(t, req)
	object := objects(t, first)[0]
	assert.NotEqual(t, object["a"], object["b"])
	assert.NotEqual(t, object["c"], object["d"], "equal calls in two patches are not one")
	assert.Equal(t, object["out"], object["shared"])

	req.Generated = first.Generated
	req.Helm.Patches[0], req.Helm.Patches[1] = req.Helm.Patches[1], req.Helm.Patches[0]
	req.Helm.Patches = append([]patch.Spec{remembering("new")}, req.Helm.Patches...)
	second := objects(t, mustRun(t, req))[0]
	assert.Subset(t, second, object)
	assert.NotContains(t, []any{object["a"], object["b"], object["shared"]}, second["new"])
}

func TestAParameterCannotAddToAPatch(t *testing.T) {
	for _, c := range []struct {
		reason, patch string
		value         any
		refused       bool
	}{
		{"a key", "out: {{ .parameters.v }}", "a\nspec: {hostPID: true}", true},
		{"an operation", "- op: add\n  path: /out\n  value: {{ .parameters.v }}", "a\n- {op: add, path: /spec, value: 1}", true},
		{"a directive", "out: {{ toJson .parameters.v }}", values{"$patch": "replace"}, true},
		{"quoted lines", "out: {{ .parameters.v | quote }}", "a\nspec: {$patch: replace}\n---\n", false},
		{"a map", "out: {{ toJson .parameters.v }}", values{"a": "1e3"}, false},
	} {
		req := patchedChart(t, thing("old"), patch.Spec{Template: c.patch})
		req.Parameters, req.Untrusted = values{"v": c.value}, []string{"v"}
		if !c.refused {
			assert.Equal(t, c.value, outOf(t, mustRun(t, req)), c.reason)
			continue
		}
		var injection *render.InjectionError
		require.ErrorAs(t, errorOf(req), &injection, c.reason)
		assert.Equal(t, []string{"v"}, injection.Parameters)
		req.Untrusted = nil
		assert.NoError(t, errorOf(req), "a raw parameter may add %s", c.reason)
	}
}

func TestPatchesReachHooks(t *testing.T) {
	job := func(name, annotations string) string {
		return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {%s}}, spec: {}}\n---\n", name, annotations)
	}
	annotate := func(name, annotations string) patch.Spec {
		return patch.Spec{Target: named(name), Template: "metadata: {annotations: {" + annotations + "}}"}
	}
	const hook = "helm.sh/hook: pre-install"
	result := mustRun(t, patchedChart(t,
		files{"templates/jobs.yaml": job("a", hook) + job("b", hook) + job("c", hook) + job("d", "") +
			"{kind: Pod, metadata: {name: broken, annotations: {helm.sh/hook: test}}}"},
		patch.Spec{Template: "[{op: add, path: /spec/suspend, value: true}]"},
		annotate("a", "helm.sh/hook-weight: '5', helm.sh/hook-delete-policy: hook-succeeded"),
		patch.Spec{Target: named("b"), Drop: true},
		patch.Spec{Target: named("c"), Remove: []string{"metadata.annotations.helm.sh/hook"}},
		annotate("d", "helm.sh/hook: post-upgrade"),
	))
	hooks, err := result.Hooks()
	require.NoError(t, err)
	var seen []string
	for _, h := range hooks {
		seen = append(seen, fmt.Sprint(h.Object.GetName(), h.Events, h.DeletePolicies, h.Object.Object["spec"], h.Dropped))
	}
	assert.Equal(t, []string{
		"b[pre-install] [] map[suspend:true] true", "broken[test] [] <nil> false", "c[pre-install] [] map[suspend:true] true",
		"d[post-upgrade] [] map[suspend:true] false", "a[pre-install] [hook-succeeded] map[suspend:true] false",
	}, seen)
	require.Len(t, objects(t, result), 1)
	assert.Subset(t, objects(t, result)[0]["metadata"], values{"name": "c"})
}

func TestAFailedPatchIsNamed(t *testing.T) {
	content := thing("1")
	content["crds/a.yaml"] = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.x.io}}"
	for _, c := range []struct {
		spec        patch.Spec
		mode        render.Mode
		field, want string
	}{
		{patch.Spec{Target: patch.Target{Kind: "Job"}, Drop: true}, render.DryRun, "",
			"the target {kind: Job} matches nothing in the chart's output (it has the kinds Thing); correct it, or set optional: true"},
		{patch.Spec{Target: named("thin"), Drop: true}, render.Full, "", "(it has Thing thing)"},
		{patch.Spec{Target: patch.Target{Kind: "CustomResourceDefinition"}, Drop: true}, render.Full, "", "do not reach its crds/"},
		{patch.Spec{Template: "\n{{ quoted }}"}, render.ParseOnly, ".patch", `template line 2: function "quoted" not defined`},
		{patch.Spec{Template: "text"}, render.ParseOnly, ".patch", "it prints a single value"},
		{patch.Spec{Template: "{{ .instance.name }}"}, render.DryRun, ".patch", "it prints a single value"},
		{patch.Spec{Template: "a: {{ .parameters.typo }}"}, render.DryRun, ".patch", `no entry for key "typo"`},
		{patch.Spec{Template: "a: {{ uuidv4 }}"}, render.DryRun, ".patch", `write remember "NAME" (uuidv4 ...)`},
		{patch.Spec{Template: "metadata: {name: b}", Optional: true}, render.Full, ".patch", "Thing thing: it changes metadata.name"},
		{patch.Spec{Template: "metadata: {annotations: {helm.sh/hook: soon}}"}, render.Full, ".patch", "unknown event"},
	} {
		req := patchedChart(t, content, patch.Spec{Template: "out: 2"}, c.spec)
		req.Mode = c.mode
		err := errorOf(req)
		require.ErrorContains(t, err, c.want)
		assert.Regexp(t, `^spec\.helm\.patches\[1\]`+c.field+": ", err.Error())
		assert.Equal(t, "spec.helm.patches[1]"+c.field, render.Field(err))
	}
}

func TestADryRunForgivesATargetThatAnInstanceMayHave(t *testing.T) {
	const object = "{apiVersion: v1, kind: Thing, metadata: {name: a}}"
	release := patch.Target{LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"release": "shop"}}}
	for _, c := range []struct {
		reason, chart, values string
		target                patch.Target
	}{
		{"a name", "{apiVersion: v1, kind: Thing, metadata: {name: {{ .Release.Name }}-db }}", "", named("shop-db")},
		{"a label", "{apiVersion: v1, kind: Thing, metadata: {name: a, labels: {release: {{ .Release.Name }} }}}", "", release},
		{"a lookup", "{{ if " + ownSecret + " }}" + object + "{{ end }}", "", named("a")},
		{"the instance's label", `{{ if eq .Values.env "prod" }}` + object + "{{ end }}", "env: {{ .instance.labels.env }}", named("a")},
	} {
		req := patchedChart(t, files{"templates/a.yaml": c.chart},
			patch.Spec{Target: c.target, Template: "added: {{ .instance.labels.env }}"}, patch.Spec{Template: "[{op: remove, path: /added}]"})
		req.Body, req.Mode = c.values, render.DryRun
		assert.NoError(t, errorOf(req), c.reason)
		req.Mode, req.Instance.Labels = render.Full, map[string]string{"env": "dev"}
		assert.ErrorContains(t, errorOf(req), "matches nothing", c.reason)
	}
}

func TestPatchWarnings(t *testing.T) {
	result := mustRun(t, patchedChart(t, thing("{containers: [{name: a, env: [{name: A, value: old}]}]}"),
		patch.Spec{Remove: []string{"out.typo"}}, patch.Spec{Remove: []string{"out.other"}, Optional: true},
		patch.Spec{Template: "[{op: add, path: /out/containers/0/env/-, value: {name: A, value: new}}]"}))
	assert.Equal(t, []string{
		"spec.helm.patches[0].remove: no target has out.typo; correct the path, or set optional: true",
		`Thing "thing": container "a" sets the variable "A" more than once; the last entry is kept`,
	}, result.Warnings)
}

func TestAFailedPatchShowsNoSecret(t *testing.T) {
	req := patchedChart(t, files{"templates/a.yaml": `{{ $own := printf "own%s" (randAlphaNum 20) }}
{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: {{ $own }} }}
---
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{args: [{{ $own }}, {{ ` + ownSecret + `.data.password | b64dec }}, {{ .Values.a }}]}]}}`})
	req.Body, req.Lookup = "a: {{ randAlpha 20 }}", answering(secretJSON("hunter2"), nil)
	for _, reason := range []string{"fresh", "replayed"} {
		req.Helm.Patches = []patch.Spec{{Target: patch.Target{Kind: "Pod"}, Template: "spec: {containers: [{name: b}]}"}}
		assert.ErrorContains(t, errorOf(req), "[[redacted] [redacted] [generated]]", reason)
		req.Helm.Patches = nil
		req.Generated = mustRun(t, req).Generated
	}
}

func TestPatchesAreBoundByTheLimits(t *testing.T) {
	pool := newPool(t, render.PoolOptions{Limits: render.Limits{TextBytes: 4096}})
	for _, template := range []string{
		`out: {{ repeat 5000 "a" }}`,
		`[{{ range 12 }}{op: copy, from: /out, path: /out/{{ . }} },{{ end }}]`,
	} {
		_, err := pool.Start("a", patchedChart(t, thing("{}"), patch.Spec{Template: template})).Result()
		assert.ErrorContains(t, err, "--max-rendered-size", template)
	}
}
