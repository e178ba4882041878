package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestDiffPreviewsATakeover(t *testing.T) {
	forBothHelms(t, application, func(t *testing.T, r release) {
		r.upgrade("first")
		version := r.ConfigMap("flags").Version()
		diff := func() framework.Result { return r.CLI(framework.InstanceManifest(releaseName, ""), "diff -n $NS -f -") }
		r.PublishChart(framework.Revert, r.chart+takeOver+framework.ValuesTemplate("stage: second"))

		const taken = ": becomes the instance's with the policy Orphan\n"
		diff().Exits(1, "change Deployment $NS/web"+taken, "change Secret $NS/db"+taken, "change PersistentVolumeClaim $NS/data"+taken,
			"run hook Job $NS/migrate", "data.first, data.key, data.second", "+  key: second 1.0.0 false true 3").Without("create ", "seed", "would fail")
		assert.Equal(t, version, r.ConfigMap("flags").Version())

		r.record(2).Patch("metadata: {labels: {status: pending-upgrade}}")
		diff().Exits(1, "would fail OwnershipConflict", "Helm release app is pending-upgrade").Without("run hook")
		r.record(2).Patch("metadata: {labels: {status: deployed}}")

		r.PublishChart(framework.Revert, takeOver+r.ServedChart(framework.ChartFiles{"templates/db.yaml": framework.Manifest("Secret", "name: db", "stringData: {password: hunter2}")}))
		diff().Exits(1, "would fail GeneratedValueConflict", `key "password" of Secret $NS/db`).Without("hunter2", r.Object("Secret", "db").Field(".data.password"))
	})
}
