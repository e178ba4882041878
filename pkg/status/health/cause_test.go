package health

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCauseIsQuoted(t *testing.T) {
	const (
		waits   = "its replicas are not all up to date and available yet"
		noQuota = `{type: ReplicaFailure, status: "True", reason: FailedCreate, message: 'pods "x-7d9-abcde" is forbidden: exceeded quota: small'}`
		route   = "route.openshift.io/v1"
		admits  = `{routerName: inner, conditions: [{type: Admitted, status: "True"}]}`
		refuses = `{routerName: default, host: a.io, conditions: [{type: Admitted, status: "False", reason: HostAlreadyClaimed, message: route b is older}]}`
	)
	container := func(phase, state string) string {
		return fmt.Sprintf("status: {phase: %s, containerStatuses: [{name: web, image: 'web:1', %s}]}", phase, state)
	}
	const cannotPull = "Pod is in the Pending phase (container web cannot pull web:1: not found)"
	for _, c := range []struct{ apiVersion, kind, body, reason, message string }{
		{"apps/v1", "Deployment", "status: {conditions: [" + noQuota + "]}", "Progressing", waits + " (ReplicaFailure: exceeded quota: small)"},
		{"apps/v1", "Deployment", "status: {observedGeneration: 1, conditions: [" + noQuota + "]}", "Progressing", waits},
		{"apps/v1", "Deployment", `status: {conditions: [{type: Available, status: "False", message: 1 of 3}, {type: Progressing, status: "True", message: x-7d9}]}`, "Progressing", waits},
		{"apps/v1", "Deployment", "status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}, " + noQuota + "]}", "Degraded",
			"Progress deadline exceeded (ReplicaFailure: exceeded quota: small)"},
		{"apps/v1", "ReplicaSet", "status: {conditions: [" + noQuota + "]}", "Progressing", waits + " (ReplicaFailure: exceeded quota: small)"},
		{"apps/v1", "StatefulSet", "status: {conditions: [" + noQuota + "]}", "Progressing", waits + " (ReplicaFailure: exceeded quota: small)"},
		{"apps/v1", "DaemonSet", "status: {observedGeneration: 2, desiredNumberScheduled: 3, numberReady: 1}", "Progressing", waits},
		{"batch/v1", "Job", `status: {failed: 1, conditions: [{type: Failed, status: "True", reason: DeadlineExceeded, message: it ran too long}]}`, "Degraded",
			"Job Failed. failed: 1/1 (Failed: it ran too long)"},
		{"batch/v1", "Job", `status: {conditions: [{type: Suspended, status: "True", reason: JobSuspended}]}`, "Progressing", "Job not started (Suspended: JobSuspended)"},
		{"v1", "Pod", "status: {phase: Failed, reason: Evicted, message: no disk}", "Degraded", "has failed (Evicted: no disk)"},
		{"v1", "Pod", container("Failed", "state: {terminated: {exitCode: 3, reason: Error, message: its log}}"), "Degraded", "has failed (container web exited with code 3: Error)"},
		{"v1", "Pod", container("Running", "state: {waiting: {reason: CrashLoopBackOff, message: back-off 40s}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}"),
			"Degraded", "Containers in CrashLoop state: web (container web exited with code 137: OOMKilled)"},
		{"v1", "Pod", container("Pending", "state: {waiting: {reason: ErrImagePull, message: not found}}"), "Progressing", cannotPull},
		{"v1", "Pod", container("Pending", `state: {waiting: {reason: ImagePullBackOff, message: 'Back-off pulling image "web:1": ErrImagePull: not found'}}`), "Progressing", cannotPull},
		{"v1", "Pod", container("Pending", "state: {waiting: {reason: CreateContainerConfigError, message: no Secret}}"), "Progressing",
			"Pod is in the Pending phase (container web cannot start: CreateContainerConfigError: no Secret)"},
		{"v1", "Pod", container("Pending", "state: {waiting: {reason: ContainerCreating}}"), "Progressing", "Pod is in the Pending phase"},
		{"v1", "Pod", `status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no cpu}]}`, "Degraded",
			"Pod could not be scheduled (Unschedulable: no cpu)"},
		{"v1", "PersistentVolumeClaim", "spec: {storageClassName: fast}, status: {phase: Pending}", "Progressing",
			"PVC is not Bound. phase: Pending (it has no volume of StorageClass fast yet)"},
		{"v1", "PersistentVolumeClaim", "spec: {volumeName: disk}, status: {phase: Lost}", "Progressing", "PVC is not Bound. phase: Lost (it needs PersistentVolume disk)"},
		{"x.io/v1", "DB", `status: {conditions: [{type: Ready, status: "False", message: no disk}]}`, "Progressing", "no disk"},
		{"x.io/v1", "DB", `status: {conditions: [{type: Ready, status: "False", reason: Creating}]}`, "Progressing", "is not ready (not Ready: Creating)"},
		{"x.io/v1", "DB", `status: {conditions: [{type: Ready, status: "False", reason: Creating}, {type: Synced, status: "False", message: access denied}]}`, "Progressing",
			"is not ready (not Synced: access denied)"},
		{"x.io/v1", "DB", `status: {conditions: [{type: Ready, status: "False"}, {type: Failed, status: "True", message: old, observedGeneration: 1}]}`, "Progressing", "is not ready"},
		{"x.io/v1", "DB", `status: {conditions: [{type: Degraded, status: "True", message: it changes no verdict}]}`, "Healthy", ""},
		{route, "Route", "spec: {host: a.io}, status: {ingress: [" + admits + ", " + refuses + "]}", "Degraded", "was refused by its router default: HostAlreadyClaimed: route b is older"},
		{route, "Route", "spec: {host: edited.io}, status: {ingress: [" + refuses + "]}", "Healthy", ""},
		{route, "Route", "status: {ingress: [" + admits + "]}", "Healthy", ""},
		{route, "Route", "status: {}", "Healthy", ""},
		{"serving.knative.dev/v1", "Route", "status: {ingress: [" + refuses + "]}", "Healthy", ""},
	} {
		reason, message := rules(t).Of(live(t, c.apiVersion, c.kind, "", c.body))
		assert.Equal(t, c.reason, reason, c.body)
		assert.Equal(t, c.message, message, c.body)
	}
}
