package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

const withTTL = "ttlSecondsAfterFinished: 0"

func job(image, ttl string) string {
	return framework.Manifest("Job", "name: migrate", `spec:
  `+ttl+`
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: '`+image+`'}]`)
}

func failJob(job framework.Object) {
	job.PatchStatus(`status:
  startTime: "2025-01-01T00:00:00Z"
  failed: 1
  conditions: [{type: FailureTarget, status: "True", reason: BackoffLimitExceeded}, {type: Failed, status: "True", reason: BackoffLimitExceeded}]`)
}

// expireJob plays the TTL controller, which deletes in the foreground.
func expireJob(t *testing.T, job framework.Object) {
	t.Helper()
	require.NoError(t, framework.Cluster.Client.Delete(t.Context(), job.Stub(), client.PropagationPolicy("Foreground")))
	job.AwaitGone()
}

func TestJobRemovedByItsTTLIsNotRecreated(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, job("migrate:1", withTTL)+framework.ConfigMaps("web"))
	migrate := ns.Object("Job", "migrate")

	framework.FinishJob(migrate)
	expireJob(t, migrate)
	ns.Publish(framework.Revert, job("migrate:1", withTTL)+framework.ConfigMap("web", "second"))
	app.Ready()
	ns.Settle()
	migrate.AssertAbsent()

	ns.Publish(framework.Revert, job("migrate:2", withTTL)+framework.ConfigMap("web", "second"))
	app.Ready()
	assert.Equal(t, "migrate:2", migrate.Field(".spec.template.spec.containers[0].image"))
}

func TestFailedJobRemovedByItsTTLIsNotRecreated(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, job("migrate:1", withTTL))
	migrate := ns.Object("Job", "migrate")

	failJob(migrate)
	expireJob(t, migrate)
	ns.Settle()
	app.Ready()
	migrate.AssertAbsent()
}

func TestFinishedJobIsRememberedAcrossARestart(t *testing.T) {
	ns := framework.Serial(t)
	app := ns.Deploy(framework.Revert, job("migrate:1", withTTL)+framework.ConfigMaps("web"))
	migrate := ns.Object("Job", "migrate")
	framework.FinishJob(migrate)
	expireJob(t, migrate)
	ns.Settle()

	ns.StopManager()
	ns.Publish(framework.Revert, job("migrate:1", withTTL)+framework.ConfigMap("web", "second"))
	ns.StartManager()
	app.Ready()
	migrate.AssertAbsent()
}

func TestOtherDeletedJobsAreRecreated(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		reason, ttl string
		finished    bool
	}{
		{"it had not finished", withTTL, false},
		{"it has no TTL", "", true},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Deploy(framework.Revert, job("migrate:1", tc.ttl))
			migrate := ns.Object("Job", "migrate")
			first := migrate.UID()
			if tc.finished {
				framework.FinishJob(migrate)
			}
			migrate.Delete()
			migrate.AwaitReplaced(first)
		})
	}
}
