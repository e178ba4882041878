package e2e

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func hookMetadata(name, events string, weight int, policy string) string {
	if policy != "" {
		policy = fmt.Sprintf(", helm.sh/hook-delete-policy: %q", policy)
	}
	return fmt.Sprintf("name: %s, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: '%d'%s}", name, events, weight, policy)
}

const hookPodSpec = "{restartPolicy: Never, containers: [{name: main, image: hook}]}"

func hookJob(metadata, ttl string) string {
	return framework.Manifest("Job", metadata, "spec:\n  "+ttl+"\n  template: {spec: "+hookPodSpec+"}")
}

// publishHooks publishes GreetingChart with more templates.
func publishHooks(ns *framework.Namespace, spec, helm, hooks string) {
	ns.T.Helper()
	files := maps.Clone(framework.GreetingChart)
	files["templates/hooks.yaml"] = hooks
	ns.PublishChart(spec+framework.GreetingParameter, helm+ns.ServedChart(files)+framework.ValuesTemplate(framework.GreetingValues))
}

const waitingForHook = "Applied=Unknown/Waiting"

func TestHooksRunInOrderOnceForEachChange(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		publishHooks(ns, "sync: {mode: strict}\n", sdk,
			hookJob(hookMetadata("second", "pre-install,pre-upgrade", 5, ""), "")+
				hookJob(hookMetadata("z-first", "pre-install", -1, "hook-succeeded"), "")+
				framework.Manifest("ServiceAccount", hookMetadata("hooks", "pre-install,post-install", -5, "before-hook-creation,hook-succeeded"), "")+
				hookJob(hookMetadata("after", "post-install", 0, ""), "")+
				hookJob(hookMetadata("check", "test", 0, ""), ""))
		first, second, after := ns.Object("Job", "z-first"), ns.Object("Job", "second"), ns.Object("Job", "after")
		account, web := ns.Object("ServiceAccount", "hooks"), ns.ConfigMap("web")

		app := ns.Instantiate("app", "")
		app.Reaches(waitingForHook, "pre-install hook", "z-first")
		preAccount := account.UID()
		second.AssertAbsent()
		framework.FinishJob(first)
		app.Reaches(waitingForHook, "second")
		web.AssertAbsent()
		framework.FinishJob(second)
		app.Reaches(waitingForHook, "post-install hook", "after")
		web.AssertAlive()
		first.AssertAbsent()
		assert.NotEqual(ns.T, preAccount, account.UID(), "the account is made again for the second event")
		framework.FinishJob(after)
		assert.Equal(ns.T, []string{"ConfigMap/web"}, framework.ListedResources(app.Ready()))
		account.AssertAbsent()
		ns.Object("Job", "check").AssertAbsent()
		app.AwaitEvents("Normal/HooksSkipped", "Normal/Applied")

		installed, afterInstall := second.UID(), after.UID()
		ns.Instantiate("app", framework.Greet("upgraded")).Reaches(waitingForHook, "pre-upgrade hook", "second")
		assert.NotEqual(ns.T, installed, second.UID())
		assert.Equal(ns.T, "hello", web.Field(".data.key"))
		framework.FinishJob(second)
		app.Ready()
		assert.Equal(ns.T, "upgraded", web.Field(".data.key"))
		assert.Equal(ns.T, afterInstall, after.UID())

		app.Remove()
		second.AssertAbsent()
		after.AssertAbsent()
	})
}

func TestHooksDoNotRunForDriftARestartOrALostStatus(t *testing.T) {
	ns := framework.Serial(t)
	publishHooks(ns, framework.Revert, "", hookJob(hookMetadata("migrate", "pre-install,pre-upgrade", 0, "hook-succeeded"), withTTL))
	app, migrate := ns.Instantiate("app", ""), ns.Object("Job", "migrate")
	app.Reaches(waitingForHook, "migrate")

	ns.CrashManager()
	framework.FinishJob(migrate)
	migrate.Delete()
	ns.StartManager()
	app.Ready()
	migrate.AwaitGone()

	asked := ns.RecordRequests()
	ns.CrashManager()
	ns.StartManager()
	ns.ConfigMap("web").Patch("data: {key: drifted}")
	ns.ConfigMap("web").Await(".data.key", "hello")
	app.PatchStatus("status: null")
	app.Ready()
	ns.Settle()
	assert.Empty(t, asked().To("jobs").Writes().Lines())
}

func TestHookJobThatVanishesAfterSuccessIsDone(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Frozen, "", hookJob(hookMetadata("migrate", "post-install", 0, ""), withTTL))
	app, migrate := ns.Instantiate("app", ""), ns.Object("Job", "migrate")
	assert.Nil(t, app.Reaches(waitingForHook, "migrate").FirstAppliedAt, "it does not freeze before its hooks are done")

	framework.FinishJob(migrate)
	expireJob(t, migrate)
	app.Reaches("Synced=False/Frozen")
	migrate.AssertAbsent()
}

func TestFailedHookStaysFailedUntilItIsRetried(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", framework.Manifest("ServiceAccount", hookMetadata("hooks", "pre-install", -1, "hook-succeeded"), "")+
		hookJob(hookMetadata("migrate", "pre-install", 0, "hook-failed"), ""))
	app, migrate, account := ns.Instantiate("app", ""), ns.Object("Job", "migrate"), ns.Object("ServiceAccount", "hooks")
	app.Reaches(waitingForHook, "migrate")

	failJob(migrate)
	app.Reaches("Ready=False/HookFailed", "migrate", "BackoffLimitExceeded", "$P/retry-hooks")
	app.Touch()
	ns.Settle()
	migrate.AssertAbsent()
	account.AssertAbsent()
	ns.ConfigMap("web").AssertAbsent()

	app.Patch("metadata: {annotations: {$P/retry-hooks: '1'}}")
	app.Reaches(waitingForHook, "migrate")
	account.AssertAlive()
	// The manager holds on to a deleted hook only once its cache shows the status that awaits it.
	ns.Settle()
	migrate.Delete()
	app.Reaches("Ready=False/HookFailed", "deleted before it finished")

	ns.Instantiate("app", framework.Greet("mended")).Reaches(waitingForHook, "pre-install hook")
	framework.FinishJob(migrate)
	app.Ready()
}

func TestHookPodIsAwaited(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Object("ServiceAccount", "default").Await(".metadata.name", "default")
	publishHooks(ns, framework.Revert, "", "apiVersion: v1\nkind: Pod\nmetadata: {"+hookMetadata("seed", "pre-install", 0, "")+"}\nspec: "+hookPodSpec)
	app := ns.Instantiate("app", "")
	app.Reaches(waitingForHook, "Pod", "seed")

	ns.Kubectl("patch", "pod", "seed", "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`)
	app.Ready()
}

func TestHookThatTakesTooLongFails(t *testing.T) {
	ns := framework.Serial(t)
	ns.StopManager()
	ns.StartManager("--hook-timeout=1s")
	publishHooks(ns, framework.Revert, "", hookJob(hookMetadata("migrate", "pre-install", 0, ""), ""))
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=False/HookFailed", "migrate", "within 1s", "--hook-timeout")

	app.Remove()
	ns.Object("Job", "migrate").AssertAbsent()
}

func TestSkippedHooksAreListedInAnEvent(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "hooks: Skip\n", hookJob(hookMetadata("migrate", "pre-install", 0, ""), "")+
		hookJob(hookMetadata("cleanup", "pre-delete,post-rollback", 0, ""), ""))
	app := ns.Instantiate("app", "")
	app.Ready()
	app.AwaitEvents("Normal/HooksSkipped", "Normal/Applied")

	events := ns.Kubectl("events")
	assert.Contains(t, events, "Job migrate (pre-install)")
	assert.Contains(t, events, "Job cleanup (pre-delete, post-rollback)")
	ns.Object("Job", "migrate").AssertAbsent()
}
