package render_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

// askingChart has a password, and asks about the cluster in ways that matter and ways that do not.
func askingChart() files {
	return files{
		"templates/a.yaml": secret("db", password+"\n  at: {{ now.UnixNano | quote }}"),
		"templates/b.yaml": header + `monitored: {{ .Capabilities.APIVersions.Has (printf "%s/v1" "metrics.io") }}
modern: {{ semverCompare ">=1.40-0" .Capabilities.KubeVersion.Version }}
{{ if .Values.routed }}routed: {{ .Capabilities.APIVersions.Has "routes.io/v1" }}{{ end }}`,
	}
}

func TestAStoredRenderIsReplayedUntilItsInputsChange(t *testing.T) {
	addAPI := func(entry string) func(*render.Request) {
		return func(r *render.Request) { r.Helm.APIVersions = append(r.Helm.APIVersions, entry) }
	}
	cases := []struct {
		reason string
		change func(*render.Request)
		// rewrites is set if the record changes although the objects stay.
		replaces, rewrites, rerunsHooks bool
	}{
		{reason: "nothing", change: func(*render.Request) {}},
		{reason: "a restore with a new UID", change: func(r *render.Request) { r.Nonce = "new" }},
		{reason: "the same values written otherwise", change: func(r *render.Request) { r.Body = `{"a": 1} # note` }},
		{reason: "an unused parameter", change: func(r *render.Request) { r.Parameters = values{"x": "y"} }},
		{reason: "removing the annotation", change: func(r *render.Request) { r.Rotation = "" }},
		{reason: "an unrelated CRD", change: addAPI("other.io/v1")},
		{reason: "the order of discovery", change: func(r *render.Request) { slices.Reverse(r.Helm.APIVersions) }},
		{reason: "a patch upgrade", change: func(r *render.Request) { r.Helm.KubeVersion = "v1.34.9" }},
		{reason: "a minor upgrade without effect", change: func(r *render.Request) { r.Helm.KubeVersion = "v1.35.0" }, rewrites: true},
		{reason: "a CRD that only a disabled part asks for", change: addAPI("routes.io/v1"), rewrites: true},
		{reason: "an upgrade with effect", change: func(r *render.Request) { r.Helm.KubeVersion = "v1.40.0" }, replaces: true},
		{reason: "a CRD with effect", change: addAPI("metrics.io/v1"), replaces: true},
		{reason: "an identity that read nothing", change: func(r *render.Request) { r.Helm.Identity = "other" }},
		{reason: "the engine", change: func(r *render.Request) { r.Helm.V4 = !r.Helm.V4 }, replaces: true},
		{reason: "the values", change: func(r *render.Request) { r.Body = "a: 2" }, replaces: true, rerunsHooks: true},
		{reason: "the chart", change: func(r *render.Request) { r.Helm.Digest = "other" }, replaces: true, rerunsHooks: true},
		{reason: "the release name", change: func(r *render.Request) { r.Helm.ReleaseName = "other" }, replaces: true, rerunsHooks: true},
		{reason: "the annotation", change: func(r *render.Request) { r.Rotation = "second" }, replaces: true, rerunsHooks: true},
	}
	bothSDKs(t, func(t *testing.T, v4 bool) {
		request := func() render.Request {
			req := chartRequest(t, v4, askingChart())
			req.Body, req.Rotation, req.Helm.KubeVersion, req.Helm.APIVersions = "a: 1", "first", "v1.34.1", []string{"v1", "apps/v1"}
			return req
		}
		first := mustRun(t, request())
		for _, c := range cases {
			t.Run(c.reason, func(t *testing.T) {
				req := request()
				req.Generated = first.Generated
				c.change(&req)
				next := mustRun(t, req)
				const path = "db/stringData/password"
				assert.Equal(t, c.replaces, fieldOf(t, first, path) != fieldOf(t, next, path))
				assert.Equal(t, c.replaces || c.rewrites, !slices.Equal(first.Generated, next.Generated))
				assert.Equal(t, c.rerunsHooks, first.Inputs != next.Inputs)
				assert.Contains(t, render.GeneratedValues(next.Generated), fieldOf(t, next, path))
				req.Generated = next.Generated
				assert.Equal(t, next, mustRun(t, req), "then it holds still")
			})
		}
	})
}

func TestWhatOneIdentityLookedUpIsNotReplayedForAnother(t *testing.T) {
	req := chartRequest(t, false, files{"templates/a.yaml": header + "found: {{ len " + ownSecret + " }}"})
	req.Generated = mustRun(t, req).Generated
	asked := 0
	req.Lookup = func(context.Context, render.Query) ([]byte, error) {
		asked++
		return nil, nil
	}
	mustRun(t, req)
	assert.Zero(t, asked)

	req.Helm.Identity = "other"
	mustRun(t, req)
	assert.Equal(t, 1, asked)
}

func TestOnlyARenderThatMayChangeIsStored(t *testing.T) {
	for _, c := range []struct {
		reason, action, body string
		stored               bool
	}{
		{"plain text", `{{ dict "values" .Values.now | len }} {{/* keys now */}}`, "", false},
		{"a generator that is not reached", `{{ if .Values.a }}{{ randAlpha 9 }}{{ end }}`, "", false},
		{"sorted keys", `{{ keys .Values | sortAlpha }}`, "", false},
		{"a generator", `{{ uuidv4 }}`, "", true},
		{"a certificate", `{{ (genCA "ca" 1).Cert | quote }}`, "", true},
		{"a generator in the values", `{{ tpl .Values.a . }}`, `a: "{{ uuidv4 }}"`, true},
		{"a generator in a file", `{{ tpl (.Files.Get "random.txt") . }}`, "", true},
		{"a date, on which two renders agree", `{{ now | date "2006" }}`, "", true},
		{"a coin", `{{ randInt 0 2 }}`, "", true},
		{"unsorted keys", `{{ keys (dict "a" 1 "b" 2) }}`, "", true},
		{"a lookup that finds nothing", `{{ len ` + ownSecret + ` }}`, "", true},
	} {
		t.Run(c.reason, func(t *testing.T) {
			bothSDKs(t, func(t *testing.T, v4 bool) {
				content := thing(c.action)
				content["random.txt"], content["templates/NOTES.txt"] = "{{ uuidv4 }}", "{{ now }}"
				req := chartRequest(t, v4, content)
				req.Helm.Values = c.body
				assert.Equal(t, c.stored, mustRun(t, req).Generated != nil)
			})
		})
	}
}

func TestARecordIsDroppedOnceTheChartIsDeterministic(t *testing.T) {
	req := chartRequest(t, false, thing(`{{ .Values.a | default (randAlpha 9) }}`))
	req.Generated = mustRun(t, req).Generated
	require.NotNil(t, req.Generated)
	req.Body = "a: given"
	assert.Nil(t, mustRun(t, req).Generated)
}

func TestAChartThatLooksUpItsOwnSecretKeepsItsPassword(t *testing.T) {
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, files{"templates/a.yaml": secret("db",
			`stringData: {password: {{ dig "data" "password" "" `+ownSecret+` | b64dec | default (randAlpha 20) }}, tag: "{{ .Values.tag }}"}`)})
		installed := mustRun(t, req)
		generated := fieldOf(t, installed, "db/stringData/password").(string)

		req.Generated, req.Lookup = installed.Generated, answering(secretJSON("drifted"), nil)
		assert.Equal(t, installed, mustRun(t, req), "its own objects are no input")

		req.Body, req.Lookup = "tag: v2", answering(secretJSON(generated), nil)
		assert.Equal(t, values{"password": generated, "tag": "v2"}, fieldOf(t, mustRun(t, req), "db/stringData"))
	})
}

func TestAFailedLookupDuringAChangeInDiscoveryRotatesNothing(t *testing.T) {
	req := chartRequest(t, false, thing(`{{ uuidv4 }}{{ len `+ownSecret+` }}{{ .Capabilities.KubeVersion.Major }}`))
	req.Helm.KubeVersion = "v1.34.0"
	first, failure := mustRun(t, req), render.Transient(errors.New("HTTP 503"))
	req.Generated, req.Helm.KubeVersion = first.Generated, "v1.35.0"
	req.Lookup = func(context.Context, render.Query) (_ []byte, err error) {
		err, failure = failure, nil
		return nil, err
	}
	assert.True(t, render.IsTransient(errorOf(req)))
	failure = errors.New("too long")
	assert.ErrorContains(t, errorOf(req), "too long")
	assert.Equal(t, outOf(t, first), outOf(t, mustRun(t, req)))
}

func TestGeneratorsInTheValuesOutliveAnUpgrade(t *testing.T) {
	req := chartRequest(t, false, thing("[{{ .Values.password }}, {{ randAlpha 20 }}]"))
	req.Body = "password: {{ randAlpha 20 }}"
	first := mustRun(t, req)
	req.Generated, first.HasNewValues = first.Generated, false
	assert.Equal(t, first, mustRun(t, req))

	req.Body, req.Helm.Digest = "tag: {{ uuidv4 }}\n"+req.Body, "upgraded"
	before, after := outOf(t, first).([]any), outOf(t, mustRun(t, req)).([]any)
	assert.Equal(t, before[0], after[0])
	assert.NotEqual(t, before[1], after[1])
}

func TestARecordNamesWhatToMask(t *testing.T) {
	req := chartRequest(t, false, files{"templates/a.yaml": secret("a", "data: {binary: /wD/}\nstringData: {plain: text}") +
		"---\n" + header + `{{ $_ := ` + ownSecret + ` }}out: {{ (first (lookup "v1" "Secret" "" "").items).data.password }}`,
	})
	req.Lookup = func(_ context.Context, q render.Query) ([]byte, error) {
		if q.Name == "" {
			return []byte(`{"items": [` + secretJSON("listed and used") + "," + secretJSON("only listed") + `]}`), nil
		}
		return []byte(secretJSON("named")), nil
	}
	record := mustRun(t, req).Generated
	assert.Equal(t, []string{"listed and used", "named", "text", "\xff\x00\xff"}, render.GeneratedValues(record))
}

func TestAStoredRenderMustFitASecret(t *testing.T) {
	const noise = `{{ range 40000 }}{{ sha256sum (toString .) }}{{ end }}`
	assert.ErrorContains(t, errorOf(chartRequest(t, false, thing("x{{ uuidv4 }}"+noise))), "limit of 960 KiB, which is what a Secret can hold")
	assert.Nil(t, mustRun(t, chartRequest(t, false, thing("x{{ if false }}{{ now }}{{ end }}"+noise))).Generated, "a suspicion fails nothing")
	compressed := mustRun(t, chartRequest(t, false, thing(`{{ uuidv4 }}{{ repeat 2000000 "x" }}`)))
	assert.Less(t, len(compressed.Generated), 20<<10)
}

func TestADamagedRenderRotatesNothing(t *testing.T) {
	req := chartRequest(t, false, thing("{{ uuidv4 }}"))
	record := mustRun(t, req).Generated
	req.Generated = record[:len(record)-4]
	assert.ErrorContains(t, errorOf(req), "is damaged")
	req.Rotation = "again"
	assert.NoError(t, errorOf(req))
}

// Clusters hold records like this one. If the test fails, an upgrade would replace their passwords:
// fix the code, and never the file. The values in it were made for this test and protect nothing.
func TestAVersion2RecordStillReads(t *testing.T) {
	record, err := os.ReadFile("testdata/record-v2.bin")
	require.NoError(t, err)
	req := chartRequest(t, false, files{
		"templates/a.yaml": secret("db", password+"\n  token: {{ .Values.token }}\n  modern: '{{ .Capabilities.KubeVersion.Minor }}'"),
		"templates/b.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: {{ randAlpha 5 | lower }}, annotations: " +
			`{helm.sh/hook: pre-install, helm.sh/hook-weight: "3", helm.sh/hook-delete-policy: hook-failed}}}`,
	})
	req.Body, req.Rotation, req.Generated = "token: {{ randAlpha 12 }}\nreplicas: 2", "first", record
	req.Helm.Digest, req.Helm.Identity, req.Helm.KubeVersion = "sha256:golden", "team/deployer", "v1.34.1"
	result := mustRun(t, req)
	assert.Equal(t, record, result.Generated)
	assert.Equal(t, "306deb723a15db3e1a9bfbe5d496e0a26d7a983645363ae24aecf058651c24a6", result.Inputs)
	assert.Equal(t, values{"password": "txFPyeLfOzbjQXjuqXwr", "token": "qYaEhsAsxBsj", "modern": "34"}, fieldOf(t, result, "db/stringData"))
	assert.ElementsMatch(t, []string{"txFPyeLfOzbjQXjuqXwr", "qYaEhsAsxBsj", "34"}, render.GeneratedValues(record))
	hooks, err := result.Hooks()
	require.NoError(t, err)
	assert.Equal(t, []any{"xsizz", []string{"pre-install"}, []string{"hook-failed"}, 3},
		[]any{hooks[0].Object.GetName(), hooks[0].Events, hooks[0].DeletePolicies, hooks[0].Weight})
}
