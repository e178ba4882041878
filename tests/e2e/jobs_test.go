package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const withTTL = "ttlSecondsAfterFinished: 0"

func job(image, ttl string) string {
	return manifest("Job", "name: migrate", `spec:
  `+ttl+`
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: '`+image+`'}]`)
}

// finishJob plays the Job controller.
func finishJob(job object) {
	job.patchStatus(`status:
  startTime: "2025-01-01T00:00:00Z"
  completionTime: "2025-01-01T00:00:01Z"
  succeeded: 1
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`)
}

// expireJob plays the TTL controller, which deletes in the foreground.
func expireJob(t *testing.T, job object) {
	t.Helper()
	require.NoError(t, cluster.Client.Delete(t.Context(), job.stub(), client.PropagationPolicy("Foreground")))
	job.awaitGone()
}

func TestJobRemovedByItsTTLIsNotRecreated(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, job("migrate:1", withTTL)+configMaps("web"))
	migrate := ns.object("Job", "migrate")

	finishJob(migrate)
	expireJob(t, migrate)
	ns.publish(revert, job("migrate:1", withTTL)+configMap("web", "second"))
	app.ready()
	ns.settle()
	migrate.assertAbsent()

	ns.publish(revert, job("migrate:2", withTTL)+configMap("web", "second"))
	app.ready()
	assert.Equal(t, "migrate:2", migrate.field(".spec.template.spec.containers[0].image"))
}

func TestFailedJobRemovedByItsTTLIsNotRecreated(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, job("migrate:1", withTTL))
	migrate := ns.object("Job", "migrate")

	migrate.patchStatus(`status:
  startTime: "2025-01-01T00:00:00Z"
  failed: 1
  conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]`)
	expireJob(t, migrate)
	ns.settle()
	app.ready()
	migrate.assertAbsent()
}

func TestFinishedJobIsRememberedAcrossARestart(t *testing.T) {
	ns := serial(t)
	app := ns.deploy(revert, job("migrate:1", withTTL)+configMaps("web"))
	migrate := ns.object("Job", "migrate")
	finishJob(migrate)
	expireJob(t, migrate)
	ns.settle()

	ns.stopManager()
	ns.publish(revert, job("migrate:1", withTTL)+configMap("web", "second"))
	ns.startManager()
	app.ready()
	migrate.assertAbsent()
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
			ns := parallel(t)
			ns.deploy(revert, job("migrate:1", tc.ttl))
			migrate := ns.object("Job", "migrate")
			first := migrate.uid()
			if tc.finished {
				finishJob(migrate)
			}
			migrate.delete()
			migrate.awaitReplaced(first)
		})
	}
}
