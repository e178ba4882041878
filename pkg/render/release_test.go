package render_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
)

func atRevision(revision int32, restored bool) func(string) render.History {
	return func(string) render.History { return render.History{Revision: revision, Restored: restored} }
}

func TestAReleaseIsRecordedOnlyIfTheOutputDependsOnIt(t *testing.T) {
	for _, c := range []struct {
		reason, text, values, want string
		recorded                   bool
	}{
		{reason: "no mention", text: "plain", want: "plain"},
		{reason: "a mention without effect", text: "{{ if and .Values.off .Release.IsUpgrade }}odd{{ end }}plain", want: "plain"},
		{reason: "a field", text: "{{ .Release.Revision }}", want: "3", recorded: true},
		{reason: "a variable", text: "{{ with .Release }}{{ .IsInstall }}{{ end }}", want: "false", recorded: true},
		{reason: "the whole", text: `{{ toJson .Release | contains ":3" }}`, want: "true", recorded: true},
		{reason: "a value", text: "{{ tpl .Values.text . }}", values: "text: '{{ .Release.IsUpgrade }}'", want: "true", recorded: true},
	} {
		t.Run(c.reason, func(t *testing.T) {
			bothSDKs(t, func(t *testing.T, v4 bool) {
				req := chartRequest(t, v4, files{"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nseen: '" + c.text + "'"})
				req.Helm.Values = c.values
				install := mustRun(t, req)
				assert.Nil(t, install.Generated)

				req.History = atRevision(3, false)
				upgrade := mustRun(t, req)
				assert.Equal(t, c.want, fieldOf(t, upgrade, "a/seen"))
				assert.Equal(t, install.Inputs, upgrade.Inputs, "the revision is no input")
				assert.Equal(t, c.recorded, upgrade.Generated != nil)

				req.History, req.Generated = atRevision(1, true), upgrade.Generated
				restored := mustRun(t, req)
				assert.Equal(t, c.want, fieldOf(t, restored, "a/seen"))
				assert.Equal(t, upgrade.Generated, restored.Generated)
			})
		})
	}
}

func TestACachedRenderServesOnlyTheHistoryThatItRead(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	for text, reads := range map[string]bool{"plain": false, "{{ .Release.Revision }}": true} {
		req := chartRequest(t, false, files{"templates/a.yaml": header + "seen: " + text})
		start := func(revision int32) *render.Job {
			req.History = atRevision(revision, false)
			job := pool.Start("tenant", req)
			_, err := job.Result()
			require.NoError(t, err)
			return job
		}
		first := start(1)
		assert.Same(t, first, start(1))
		assert.Equal(t, reads, first != start(2))
	}
}

func TestAChartsCRDsCountAsCapabilitiesUnlessTheClusterHasItsOwn(t *testing.T) {
	chart := files{
		"crds/cart.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: carts.x.io},
  spec: {group: x.io, names: {kind: Cart}, versions: [{name: v1, served: true, subresources: {scale: {}}}, {name: v2, served: false}]}}`,
		"templates/a.yaml": secret("db", password+`
  seen: '{{ range .Capabilities.APIVersions }}{{ if hasPrefix "x.io" . }}{{ . }} {{ end }}{{ end }}'`),
	}
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, chart)
		req.Helm.APIVersions = []string{"v1"}
		before := mustRun(t, req)
		assert.Equal(t, "x.io/v1 x.io/v1/Cart x.io/v1/Scale ", fieldOf(t, before, "db/stringData/seen"))

		req.Generated, req.Helm.APIVersions = before.Generated, []string{"v1", "x.io/v1", "x.io/v1/Cart", "x.io/v1/Scale"}
		assert.Equal(t, before.Generated, mustRun(t, req).Generated, "nothing changes when the CRD appears")

		req.Helm.APIVersions = []string{"v1", "x.io/v1beta1", "x.io/v1beta1/Cart"}
		assert.Equal(t, "x.io/v1beta1 x.io/v1beta1/Cart ", fieldOf(t, mustRun(t, req), "db/stringData/seen"))
	})
}
