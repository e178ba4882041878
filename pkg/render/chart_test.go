package render_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/tests/chartserver"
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

func TestAChartRendersInAWorker(t *testing.T) {
	pool := newPool(t, render.PoolOptions{})
	bothSDKs(t, func(t *testing.T, v4 bool) {
		req := chartRequest(t, v4, thing(`{{ .Release.Name }} {{ .Values.a }} {{ .Capabilities.APIVersions.Has "x/v1" }}`))
		req.Body, req.Parameters, req.Helm.APIVersions = "a: {{ .parameters.a }}", values{"a": fmt.Sprint(1)}, []string{"x/v1"}
		assert.Equal(t, "web 1 true", objects(t, pool.mustRender("a", req))[0]["out"])
	})
}
