package helm

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	actionv4 "helm.sh/helm/v4/pkg/action"
	loaderv4 "helm.sh/helm/v4/pkg/chart/v2/loader"
	kubev4 "helm.sh/helm/v4/pkg/kube"

	"github.com/templateoperator/template-operator/tests/framework"
)

// installAndWait is `helm install --wait` for a chart that holds a Template, with this text, and more manifests.
func installAndWait(ns *framework.Namespace, gotemplate, more string) error {
	chart, err := loaderv4.LoadArchive(bytes.NewReader(ns.Pack("1.0.0", framework.ChartFiles{
		"templates/all.yaml": framework.Manifest("Template", "name: app", `spec: {gotemplate: {{ b64dec "`+framework.Base64(gotemplate)+`" | quote }} }`) + more,
	})))
	require.NoError(ns.T, err)
	install := actionv4.NewInstall(helm4{ns}.config())
	install.ReleaseName, install.Namespace, install.Timeout, install.WaitStrategy = releaseName, ns.Name, framework.Timeout, kubev4.StatusWatcherStrategy
	_, err = install.Run(chart, nil)
	return err
}

func TestHelmWaitsUntilAnInstanceIsApplied(t *testing.T) {
	ns := framework.Parallel(t)
	require.NoError(t, installAndWait(ns, framework.ConfigMaps("web"), framework.Manifest("TemplateInstance", "name: app", "spec: {templateRef: {name: app}}")))
	ns.Instance("app").AssertField(".status.phase", "Ready")
	ns.ConfigMap("web").AssertAlive()
}

func TestHelmsWaitFailsOnAnInvalidTemplate(t *testing.T) {
	err := installAndWait(framework.Parallel(t), "{{ broken", "")
	assert.ErrorContains(t, err, "Failed")
	assert.ErrorContains(t, err, `function "broken" not defined`)
}
