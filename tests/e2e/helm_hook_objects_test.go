package e2e

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAHooksObjectThatLeavesTheRenderStaysUntilTeardown(t *testing.T) {
	ns := framework.Serial(t)
	// The Secret is the only object of its kind, so nothing else keeps that kind tracked.
	publishHooks(ns, framework.Revert, "", `{{ if not (lookup "v1" "Secret" .Release.Namespace "login") }}`+"\n"+
		framework.Manifest("Secret", hookMetadata("login", "pre-install,pre-upgrade", 0, ""), "stringData: {key: '{{ randAlphaNum 24 }}'}")+"{{ end }}")
	login := ns.Object("Secret", "login")
	for _, restart := range []bool{false, true} {
		upgradeTo(ns, "first")
		created := login.UID()
		upgradeTo(ns, "second")
		if restart {
			ns.CrashManager()
			ns.StartManager()
		}
		upgradeTo(ns, "third")
		ns.Settle()
		assert.Equal(t, created, login.UID())
		assert.Equal(t, []string{"ConfigMap/web"}, framework.ListedResources(ns.Instance("app").Ready()))

		ns.Instance("app").Remove()
		login.AssertAbsent()
	}
}

func TestAHookThatLeavesTheRenderWhileItRunsGoesByItsPolicy(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", `{{ if eq .Values.greeting "hello" }}`+"\n"+
		framework.Manifest("ServiceAccount", hookMetadata("migrate", "pre-install", -1, "hook-succeeded"), "")+
		hookJob(hookMetadata("migrate", "pre-install", 0, "hook-succeeded"), "")+"{{ end }}")
	migrate, account := ns.Object("Job", "migrate"), ns.Object("ServiceAccount", "migrate")
	ns.Instantiate("app", "").Reaches(waitingForHook, "migrate")

	upgradeTo(ns, "without hooks")
	ns.Settle()
	migrate.AssertAlive()
	account.AssertAlive()
	framework.FinishJob(migrate)
	// The end of such a hook starts no prune, and a reconcile may come before the watch on Jobs has shown it.
	framework.Eventually(t, func() error {
		ns.Instance("app").Touch()
		if _, err := migrate.TryGet(); err != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("the finished hook is not pruned")
	})
	account.AwaitGone()
}

// sameName returns an ordinary ConfigMap "both", and a hook of that name.
func sameName(events, policy string) string {
	return framework.ConfigMap("both", "ordinary") + framework.Manifest("ConfigMap", hookMetadata("both", events, 0, policy), "data: {key: hook, more: hook}")
}

func TestAPostHookWinsOverAnOrdinaryObjectOfItsName(t *testing.T) {
	ns := framework.Serial(t)
	publishHooks(ns, framework.Revert, "", sameName("post-install", ""))
	upgradeTo(ns, "first")
	both := ns.ConfigMap("both")
	ns.Settle()
	both.AssertField(".data.key", "hook")

	both.Patch("data: {key: drifted}")
	both.Await(".data.key", "hook")
	deleted := both.UID()
	both.Delete()
	both.AwaitReplaced(deleted)
	both.AssertField(".data.key", "hook")

	version := both.Version()
	for _, loseStatus := range []bool{false, true} {
		ns.Settle()
		ns.CrashManager()
		if loseStatus {
			ns.Instance("app").PatchStatus("status: null")
		}
		ns.ConfigMap("web").Patch("data: {key: drifted}")
		ns.StartManager()
		ns.ConfigMap("web").Await(".data.key", "first")
		ns.Settle()
		assert.Equal(t, version, both.Version())
	}

	// As under Helm 3, an upgrade applies the ordinary object again, and leaves what only the hook wrote.
	for _, greeting := range []string{"second", "third"} {
		upgradeTo(ns, greeting)
		ns.Settle()
		assert.JSONEq(t, `{"key": "ordinary", "more": "hook"}`, both.Field(".data"))
	}
	ns.Instance("app").Remove()
	both.AssertAbsent()
}

func TestAPostHookWinsWhileLaterHooksRunAndOnEachUpgrade(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.StrictMode, "", sameName("post-install,post-upgrade", "")+hookJob(hookMetadata("later", "post-install,post-upgrade", 1, ""), ""))
	both := ns.ConfigMap("both")
	for _, greeting := range []string{"first", "second"} {
		app := ns.Instantiate("app", framework.Greet(greeting))
		app.Reaches(waitingForHook, "later")
		app.Touch()
		ns.Settle()
		both.AssertField(".data.key", "hook")
		framework.FinishJob(ns.Object("Job", "later"))
		assert.Equal(t, []string{"ConfigMap/both", "ConfigMap/web"}, framework.ListedResources(app.Ready()))
		ns.Settle()
		both.AssertField(".data.key", "hook")
	}
	ns.Editor("$NS-tenant").AwaitProtected(both)
}

func TestAPostHookThatIsDeletedTakesTheOrdinaryObjectWithIt(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", sameName("post-install", "before-hook-creation,hook-succeeded"))
	upgradeTo(ns, "first")
	ns.ConfigMap("web").Patch("data: {key: drifted}")
	ns.ConfigMap("web").Await(".data.key", "first")
	ns.Settle()
	ns.ConfigMap("both").AssertAbsent()

	upgradeTo(ns, "second")
	ns.ConfigMap("both").AssertField(".data.key", "ordinary")
}

func TestAnOrdinaryObjectThatAPostHookReplacedIsPrunedWhenBothLeave(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", `{{ if eq .Values.greeting "first" }}`+"\n"+sameName("post-install", "")+"{{ end }}")
	upgradeTo(ns, "first")
	ns.ConfigMap("both").AssertField(".data.key", "hook")

	upgradeTo(ns, "second")
	ns.ConfigMap("both").AwaitGone()
}

func TestHooksThatNeverRunAreNotValidated(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		publishHooks(ns, framework.Revert, sdk, `
{apiVersion: v1, kind: Pod, metadata: {annotations: {helm.sh/hook: test}}}
---
{kind: Pod, metadata: {name: no-version, annotations: {helm.sh/hook: test-success}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: numbers, labels: {version: 1}, annotations: {helm.sh/hook: "test,pre-delete"}}}`)
		app := ns.Instantiate("app", "")
		app.Ready()
		app.AwaitEvents("Normal/HooksSkipped", "Normal/Applied")
		assert.Contains(ns.T, ns.Kubectl("events"), "Pod no-version (test)")
	})
}
