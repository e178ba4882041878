package cli

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func TestRenderAcceptsOnlyThePinnedChart(t *testing.T) {
	f, files := newFolder(t), map[string]string{"templates/web.yaml": framework.ConfigMaps("web")}
	repository := framework.ServeChart(t, chartserver.Options{}, "web", "1.0.0", files)
	archive, err := chartserver.Pack("web", "1.0.0", files)
	require.NoError(t, err)
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(archive))
	f.write("a.yaml", v2alpha1Object("Template", "helm:", "  "+framework.ChartAt(repository.URL(), "1.0.0", "digest: '"+digest+"'")))
	assert.Contains(t, f.objects("render -f a.yaml"), "ConfigMap default/web")

	files["values.yaml"] = "pushed: again"
	archive, err = chartserver.Pack("web", "1.0.0", files)
	require.NoError(t, err)
	repository.Add("web", "1.0.0", archive)
	f.fails("render -f a.yaml", "not "+digest)
}
