package e2e

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
)

func hookMetadata(name, events string, weight int, policy string) string {
	if policy != "" {
		policy = fmt.Sprintf(", helm.sh/hook-delete-policy: %q", policy)
	}
	return fmt.Sprintf("name: %s, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: '%d'%s}", name, events, weight, policy)
}

const hookPodSpec = "{restartPolicy: Never, containers: [{name: main, image: hook}]}"

func hookJob(metadata, ttl string) string {
	return manifest("Job", metadata, "spec:\n  "+ttl+"\n  template: {spec: "+hookPodSpec+"}")
}

func failHookJob(job object) {
	job.patchStatus(`status:
  startTime: "2025-01-01T00:00:00Z"
  failed: 1
  conditions: [{type: FailureTarget, status: "True", reason: BackoffLimitExceeded}, {type: Failed, status: "True", reason: BackoffLimitExceeded}]`)
}

// publishHooks publishes greetingChart with more templates.
func (ns *namespace) publishHooks(spec, helm, hooks string) {
	ns.t.Helper()
	files := maps.Clone(greetingChart)
	files["templates/hooks.yaml"] = hooks
	ns.publishChart(spec+greetingParameter, helm+ns.servedChart(files)+valuesTemplate(greetingValues))
}

const waitingForHook = "Applied=Unknown/Waiting"

func TestHooksRunInOrderOnceForEachChange(t *testing.T) {
	forBothSDKs(t, func(ns *namespace, sdk string) {
		ns.publishHooks("sync: {mode: strict}\n", sdk,
			hookJob(hookMetadata("second", "pre-install,pre-upgrade", 5, ""), "")+
				hookJob(hookMetadata("z-first", "pre-install", -1, "hook-succeeded"), "")+
				manifest("ServiceAccount", hookMetadata("hooks", "pre-install,post-install", -5, "before-hook-creation,hook-succeeded"), "")+
				hookJob(hookMetadata("after", "post-install", 0, ""), "")+
				hookJob(hookMetadata("check", "test", 0, ""), ""))
		first, second, after := ns.object("Job", "z-first"), ns.object("Job", "second"), ns.object("Job", "after")
		account, web := ns.object("ServiceAccount", "hooks"), ns.configMap("web")

		app := ns.instantiate("app", "")
		app.reaches(waitingForHook, "pre-install hook", "z-first")
		preAccount := account.uid()
		second.assertAbsent()
		finishJob(first)
		app.reaches(waitingForHook, "second")
		web.assertAbsent()
		finishJob(second)
		app.reaches(waitingForHook, "post-install hook", "after")
		web.assertAlive()
		first.assertAbsent()
		assert.NotEqual(ns.t, preAccount, account.uid(), "the account is made again for the second event")
		finishJob(after)
		assert.Equal(ns.t, []string{"ConfigMap/web"}, listedResources(app.ready()))
		account.assertAbsent()
		ns.object("Job", "check").assertAbsent()
		app.awaitEvents("Normal/HooksSkipped", "Normal/Applied")

		installed, afterInstall := second.uid(), after.uid()
		ns.instantiate("app", greet("upgraded")).reaches(waitingForHook, "pre-upgrade hook", "second")
		assert.NotEqual(ns.t, installed, second.uid())
		assert.Equal(ns.t, "hello", web.field(".data.key"))
		finishJob(second)
		app.ready()
		assert.Equal(ns.t, "upgraded", web.field(".data.key"))
		assert.Equal(ns.t, afterInstall, after.uid())

		app.remove()
		second.assertAbsent()
		after.assertAbsent()
	})
}

func TestHooksDoNotRunForDriftARestartOrALostStatus(t *testing.T) {
	ns := serial(t)
	ns.publishHooks(revert, "", hookJob(hookMetadata("migrate", "pre-install,pre-upgrade", 0, "hook-succeeded"), withTTL))
	app, migrate := ns.instantiate("app", ""), ns.object("Job", "migrate")
	app.reaches(waitingForHook, "migrate")

	ns.crashManager()
	finishJob(migrate)
	migrate.delete()
	ns.startManager()
	app.ready()
	migrate.awaitGone()

	asked := ns.record()
	ns.crashManager()
	ns.startManager()
	ns.configMap("web").patch("data: {key: drifted}")
	ns.configMap("web").await(".data.key", "hello")
	app.patchStatus("status: null")
	app.ready()
	assert.Empty(t, asked().to("jobs").writes().lines())
}

func TestHookJobThatVanishesAfterSuccessIsDone(t *testing.T) {
	ns := parallel(t)
	ns.publishHooks(frozen, "", hookJob(hookMetadata("migrate", "post-install", 0, ""), withTTL))
	app, migrate := ns.instantiate("app", ""), ns.object("Job", "migrate")
	assert.Nil(t, app.reaches(waitingForHook, "migrate").FirstAppliedAt, "it does not freeze before its hooks are done")

	finishJob(migrate)
	expireJob(t, migrate)
	app.reaches("Synced=False/Frozen")
	migrate.assertAbsent()
}

func TestFailedHookStaysFailedUntilItIsRetried(t *testing.T) {
	ns := parallel(t)
	ns.publishHooks(revert, "", manifest("ServiceAccount", hookMetadata("hooks", "pre-install", -1, "hook-succeeded"), "")+
		hookJob(hookMetadata("migrate", "pre-install", 0, "hook-failed"), ""))
	app, migrate, account := ns.instantiate("app", ""), ns.object("Job", "migrate"), ns.object("ServiceAccount", "hooks")
	app.reaches(waitingForHook, "migrate")

	failHookJob(migrate)
	app.reaches("Ready=False/HookFailed", "migrate", "BackoffLimitExceeded", "$P/retry-hooks")
	app.touch()
	ns.settle()
	migrate.assertAbsent()
	account.assertAbsent()
	ns.configMap("web").assertAbsent()

	app.patch("metadata: {annotations: {$P/retry-hooks: '1'}}")
	app.reaches(waitingForHook, "migrate")
	account.assertAlive()
	migrate.delete()
	app.reaches("Ready=False/HookFailed", "deleted before it finished")

	ns.instantiate("app", greet("mended")).reaches(waitingForHook, "pre-install hook")
	finishJob(migrate)
	app.ready()
}

func TestHookPodIsAwaited(t *testing.T) {
	ns := parallel(t)
	ns.object("ServiceAccount", "default").await(".metadata.name", "default")
	ns.publishHooks(revert, "", "apiVersion: v1\nkind: Pod\nmetadata: {"+hookMetadata("seed", "pre-install", 0, "")+"}\nspec: "+hookPodSpec)
	app := ns.instantiate("app", "")
	app.reaches(waitingForHook, "Pod", "seed")

	ns.kubectl("patch", "pod", "seed", "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`)
	app.ready()
}

func TestHookThatTakesTooLongFails(t *testing.T) {
	ns := serial(t)
	ns.stopManager()
	ns.startManager("--hook-timeout=1s")
	ns.publishHooks(revert, "", hookJob(hookMetadata("migrate", "pre-install", 0, ""), ""))
	app := ns.instantiate("app", "")
	app.reaches("Applied=False/HookFailed", "migrate", "within 1s", "--hook-timeout")

	app.remove()
	ns.object("Job", "migrate").assertAbsent()
}

func TestSkippedHooksAreListedInAnEvent(t *testing.T) {
	ns := parallel(t)
	ns.publishHooks(revert, "hooks: Skip\n", hookJob(hookMetadata("migrate", "pre-install", 0, ""), "")+
		hookJob(hookMetadata("cleanup", "pre-delete,post-rollback", 0, ""), ""))
	app := ns.instantiate("app", "")
	app.ready()
	app.awaitEvents("Normal/HooksSkipped", "Normal/Applied")

	events := ns.kubectl("events")
	assert.Contains(t, events, "Job migrate (pre-install)")
	assert.Contains(t, events, "Job cleanup (pre-delete, post-rollback)")
	ns.object("Job", "migrate").assertAbsent()
}
