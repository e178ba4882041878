//go:build cluster

package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func releaseIsTakenOver(t *testing.T, term terminal) {
	t.Parallel()
	term.T = t
	ns := newTenant(t)
	files := framework.ChartFiles{"templates/all.yaml": `{{ $password := randAlphaNum 16 | b64enc }}
{{ if .Release.IsUpgrade }}{{ $password = (lookup "v1" "Secret" .Release.Namespace "db").data.password }}{{ end }}
` + framework.Manifest("Secret", "name: db", "data: {password: '{{ $password }}'}") + framework.Manifest("Deployment", "name: db", `spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {checksum: '{{ sha256sum $password }}'}}
    spec: {`+podSpec(busybox, "sleep 86400", "envFrom: [{secretRef: {name: db}}]")+"}")}
	archive := filepath.Join(t.TempDir(), "web.tgz")
	require.NoError(t, os.WriteFile(archive, ns.Pack("1.0.0", files), 0o600))
	term.run("helm install db " + archive + " --wait -n " + ns.Name)
	running := func() string {
		return kubectl(t, "get pods,replicasets -l app=db -o jsonpath={..metadata.uid}{..restartCount} -n "+ns.Name) + ns.Object("Secret", "db").Field(".data")
	}
	before := running()

	ns.PublishChart(framework.Revert, "takeOver: true\n"+framework.ChartAt(serveChart(ns, files), "1.0.0", ""))
	db := ns.Instantiate("db", "")
	// Healthy means that the Deployment's controller has seen the takeover.
	db.Reaches(healthy)
	db.Reaches("HelmReleaseRemains=True/TakenOver", "helm uninstall would still delete")
	ns.Object("Deployment", "db").AssertField(framework.NameLabel, "db")
	assert.Equal(t, before, running())

	term.run("kubectl delete secret -l owner=helm,name=db -n " + ns.Name)
	db.Await(`.status.conditions[?(@.type=="HelmReleaseRemains")].message`, "")
	assert.Empty(t, term.run("helm list -q -n "+ns.Name))
	assert.Equal(t, before, running())
}
