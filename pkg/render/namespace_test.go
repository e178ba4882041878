package render_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/patch"
	"github.com/templateoperator/template-operator/pkg/render/reads"
)

func annotated(note string) *reads.Namespace {
	return &reads.Namespace{Name: "team", Labels: map[string]string{"tier": "gold"}, Annotations: map[string]string{"note": note}}
}

func TestWhatATemplateSeesOfItsNamespace(t *testing.T) {
	bare := &reads.Namespace{Name: "team"}
	for _, c := range []struct {
		namespace    *reads.Namespace
		action, want string
	}{
		{annotated("a"), `{{ .namespace.name }} {{ $.namespace.labels.tier }} {{ index . "namespace" "annotations" "note" }}`, "team gold a"},
		{annotated("a"), `{{ define "d" }}{{ with .root.namespace }}{{ .labels.tier }}{{ end }}{{ end }}{{ include "d" (dict "root" .) }}`, "gold"},
		{annotated("a"), `{{ tpl .parameters.namespace . }}`, "gold"},
		{annotated("a"), `{{ keys . }} {{ .instance.namespace }}`, "[instance parameters] team"},
		{bare, `{{ toJson .namespace }}`, `{"annotations":{},"labels":{},"name":"team"}`},
		{bare, `{{ index .namespace.labels "x" | quote }} {{ index . "namespace" "annotations" "x" | quote }}`, `"" ""`},
	} {
		result := mustRun(t, render.Request{
			Body: header + "out: |-\n  " + c.action, Parameters: values{"namespace": "{{ .namespace.labels.tier }}"},
			Instance: render.Instance{Namespace: "team"}, Namespace: c.namespace,
		})
		assert.Equal(t, c.want, outOf(t, result), c.action)
	}
}

func TestADryRunMakesUpTheNamespacesLabelsAndAnnotations(t *testing.T) {
	for action, problem := range map[string]string{
		`{{ .namespace.labels.tier }}-{{ .namespace.annotations.owner }}`:                "",
		`{{ index .namespace.annotations "example.com/owner" | required "an owner" }}`:   "",
		`{{ dig "namespace" "labels" "tier" "" . | required "a tier" }}`:                 "",
		`{{ $limits := .namespace.annotations.limits }}{{ (mustFromJson $limits).cpu }}`: "",
		`{{ .namespace.lables.tier }}`:                                                   `no entry for key "lables"`,
		`{{ .namespace.labels.tier }}{{ .parameters.misspelt }}`:                         `no entry for key "misspelt"`,
	} {
		err := errorOf(render.Request{Body: header + "out: " + action, Mode: render.DryRun, Namespace: &reads.Namespace{Name: "team"}})
		if problem == "" {
			require.NoError(t, err, action)
		} else {
			require.ErrorContains(t, err, problem, action)
		}
	}
}

func TestANamespacesTextStaysText(t *testing.T) {
	const note, keys, lineBreak = "{{ .namespace.annotations.note", "x\nevil: 1", "a line break"
	pool := newPool(t, render.PoolOptions{})
	chart := func(body, patchBody string) render.Request {
		req := patchedChart(t, thing("{{ toJson .Values }}"), patch.Spec{Template: patchBody + " "})
		req.Helm.Patches[0].Remove, req.Helm.Patches[0].Optional, req.Body = []string{"absent"}, true, body
		return req
	}
	for _, c := range []struct {
		req            render.Request
		value, refusal string
	}{
		{render.Request{Body: header + "out: " + note + " }}"}, keys, lineBreak},
		{render.Request{Body: header + "out: " + note + " }}"}, "x\n---\napiVersion: v1\nkind: Evil\nmetadata: {name: e}", lineBreak},
		{render.Request{Body: header + "{{ range $k, $v := .namespace.annotations }}{{ $k }}: {{ b64dec $v }}{{ end }}"}, "eApldmlsOiAx", lineBreak},
		{render.Request{Body: header + "out: " + note + " | quote }}"}, keys + "{{", ""},
		{render.Request{Body: header + "out: {{ toJson .namespace }}"}, keys, ""},
		{chart("a: "+note+" }}", ""), keys, lineBreak},
		{chart("a: "+note+" | quote }}", ""), "{{ lookup }}", "contains {{"},
		{chart("a: "+note+" | mustFromJson | toJson }}", ""), `{"\u007b\u007b key }}": 1}`, "contains {{"},
		{chart("a: {{ .namespace.labels.tier }}", "out: "+note+" | quote }}"), "{{ unread by the values }}", ""},
		{chart("", "out: "+note+" }}"), keys, lineBreak},
		{chart("", "out: "+note+" | mustFromJson | toJson }}"), `{"$patch": "delete"}`, "contains $patch"},
	} {
		c.req.Namespace = annotated(c.value)
		_, err := pool.Start("a", c.req).Result()
		if c.refusal == "" {
			require.NoError(t, err, c.value)
			continue
		}
		require.ErrorAs(t, err, new(*render.InjectionError), c.value)
		require.ErrorContains(t, err, `the namespace's annotation "note": `)
		require.ErrorContains(t, err, c.refusal)
		assert.NotContains(t, err.Error(), "raw")
	}
}

func TestOnlyWhatIsReadOfTheNamespaceMovesTheClock(t *testing.T) {
	const clock = "at: {{ now.UnixNano | quote }}\n"
	for body, moves := range map[string]bool{
		"sum: {{ toYaml . | sha256sum }}":         false,
		"tier: {{ .namespace.labels.tier }}":      false,
		"note: {{ .namespace.annotations.note }}": true,
	} {
		req := patchedChart(t, thing("{{ .Values.at }}"), patch.Spec{Template: "note: {{ .namespace.annotations.note }}"})
		req.Body, req.Namespace = clock+body, annotated("a")
		first := mustRun(t, req)
		req.Generated, req.Namespace = first.Generated, annotated("b")
		second := mustRun(t, req)
		assert.Equal(t, "b", objects(t, second)[0]["note"])
		assert.Equal(t, moves, outOf(t, first) != outOf(t, second), body)
		assert.Equal(t, moves, first.Inputs != second.Inputs, "the hooks of %s", body)
	}

	// A record from before there was a .namespace.
	req := render.Request{Body: header + clock + "namespace: {{ toYaml . | sha256sum }}"}
	before := mustRun(t, req)
	req.Generated, req.Namespace = before.Generated, annotated("a")
	assert.Equal(t, objects(t, before), objects(t, mustRun(t, req)))
}
