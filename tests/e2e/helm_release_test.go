package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// releaseFlags renders the ConfigMap "flags", which holds IsInstall, IsUpgrade and Revision.
var releaseFlags = framework.ConfigMap("flags", `"{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"`)

const asInstall = "true false 1"

// passwordKeptOnUpgrade renders the Secret "login", and looks up its old password only on an upgrade.
var passwordKeptOnUpgrade = framework.Manifest("Secret", "name: login", `data:
{{- if .Release.IsUpgrade }}
  key: {{ (lookup "v1" "Secret" .Release.Namespace "login").data.key }}
{{- else }}
  key: {{ randAlphaNum 24 | b64enc }}
{{- end }}`)

// upgradeTo changes the inputs of the instance "app", and waits until the change is applied.
func upgradeTo(ns *framework.Namespace, greeting string) {
	ns.T.Helper()
	ns.Instantiate("app", framework.Greet(greeting)).Ready()
	ns.ConfigMap("web").AssertField(".data.key", greeting)
}

func TestAChangeOfInputsRendersAsAnUpgrade(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		publishHooks(ns, framework.Revert, sdk, releaseFlags+passwordKeptOnUpgrade+
			"{{ if .Release.IsUpgrade }}\n"+framework.Manifest("ConfigMap", hookMetadata("migrated", "pre-upgrade", 0, ""), "")+"{{ end }}")
		flags, login := ns.ConfigMap("flags"), ns.Object("Secret", "login")
		upgradeTo(ns, "first")
		flags.AssertField(".data.key", asInstall)
		password := login.Field(".data.key")

		upgradeTo(ns, "second")
		flags.AssertField(".data.key", "false true 2")
		ns.ConfigMap("migrated").AssertAlive()
		upgradeTo(ns, "first")
		flags.AssertField(".data.key", "false true 3")
		login.AssertField(".data.key", password)

		ns.Instance("app").Patch("metadata: {annotations: {$P/regenerate: once}}")
		login.AwaitChange(".data.key", password)
		flags.Await(".data.key", asInstall)
		password = login.Field(".data.key")
		deleted := login.UID()
		login.Delete()
		login.AwaitReplaced(deleted)
		login.AssertField(".data.key", password)

		upgradeTo(ns, "third")
		flags.AssertField(".data.key", "false true 5")
		login.AssertField(".data.key", password)
	})
}

func TestAnInstallStaysOneUntilItCompletes(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", releaseFlags+hookJob(hookMetadata("seed", "post-install", 0, ""), "")+
		`{{ if eq .Values.greeting "refused" }}`+"\n"+framework.RejectedConfigMap("bad")+"{{ end }}")
	flags, seed := ns.ConfigMap("flags"), ns.Object("Job", "seed")
	ns.Instantiate("app", framework.Greet("refused")).Reaches("Applied=False/ApplyFailed")
	app := ns.Instantiate("app", framework.Greet("unfinished"))
	app.Reaches(waitingForHook, "seed")
	flags.AssertField(".data.key", asInstall)

	ns.Instantiate("app", framework.Greet("failed")).Reaches(waitingForHook, "seed")
	failJob(seed)
	app.Reaches("Applied=False/HookFailed")
	app.Patch("metadata: {annotations: {$P/retry-hooks: '1'}}")
	app.Reaches(waitingForHook, "seed")
	framework.FinishJob(seed)
	app.Ready()
	flags.AssertField(".data.key", asInstall)

	upgradeTo(ns, "upgraded")
	flags.AssertField(".data.key", "false true 2")
}

func TestDriftARestartAndARestoreKeepTheFlags(t *testing.T) {
	control := framework.Serial(t)
	hook := framework.Manifest("ConfigMap", hookMetadata("hook", "pre-install,pre-upgrade", 0, ""), "")
	// The render of the second is stored, and that of the first is not.
	tenants := []*framework.Namespace{framework.NewNamespace(t), framework.NewNamespace(t)}
	for i, more := range []string{"", passwordKeptOnUpgrade} {
		publishHooks(tenants[i], framework.Revert, "", releaseFlags+hook+more)
		for _, greeting := range []string{"first", "second", "third"} {
			upgradeTo(tenants[i], greeting)
		}
	}
	password := tenants[1].Object("Secret", "login").Field(".data.key")

	for _, loseStatus := range []bool{false, true} {
		control.Settle()
		control.CrashManager()
		sent := framework.RecordAllRequests(t)
		for _, ns := range tenants {
			if loseStatus {
				ns.Instance("app").PatchStatus("status: null")
			}
			ns.ConfigMap("flags").Patch("data: {key: drifted}")
		}
		control.StartManager()
		for _, ns := range tenants {
			ns.ConfigMap("flags").Await(".data.key", "false true 3")
			ns.Instance("app").Ready()
		}
		control.Settle()
		assert.Empty(t, sent().Writes().Where(func(r controlplane.Request) bool {
			tenant := r.Namespace == tenants[0].Name || r.Namespace == tenants[1].Name
			return tenant && (r.Resource == "configmaps" || r.Resource == "secrets") && r.Name != "flags" && !r.Query.Has("dryRun")
		}).Lines())
	}

	// The inputs change while the status is lost.
	for _, ns := range tenants {
		app := ns.Instantiate("app", framework.Greet("fourth")+"suspend: true")
		app.Reaches("Synced=False/Suspended")
		ns.Settle()
		app.PatchStatus("status: null")
		assert.Nil(t, app.Reaches("Synced=False/Suspended").Hooks)
		app.Patch("spec: {suspend: false}")
		app.Ready()
		ns.ConfigMap("flags").AssertField(".data.key", "false true 4")
		upgradeTo(ns, "fifth")
		ns.ConfigMap("flags").AssertField(".data.key", "false true 5")
	}
	tenants[1].Object("Secret", "login").AssertField(".data.key", password)
}

func TestACopyInAnotherNamespaceKeepsTheFlags(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", releaseFlags+passwordKeptOnUpgrade)
	upgradeTo(ns, "first")
	upgradeTo(ns, "second")
	login := ns.Object("Secret", "login")

	var saved backup
	for _, o := range []framework.Object{ns.Template("app").Object, ns.ConfigMap("web"), ns.ConfigMap("flags"), login, ns.Instance("app").Object} {
		saved.objects = append(saved.objects, o.Get())
	}
	other := ns.Sibling("b")
	saved.restoreInto(other)
	other.Instance("app").Ready()
	other.ConfigMap("flags").AssertField(".data.key", "false true 2")
	other.Object("Secret", "login").AssertField(".data.key", login.Field(".data.key"))
}

func TestRevisionsAreCountedWithoutASecretUntilTheChartReadsThem(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", `{{ if eq .Values.greeting "reads" }}`+"\n"+releaseFlags+"{{ end }}")
	hasRecord := func() bool {
		owners := framework.Cluster.Kubectl(t, "get secrets -A -o jsonpath={.items[*]"+framework.Annotation("generated-for")+"}")
		return strings.Contains(owners, ns.Name+"/app")
	}
	for _, greeting := range []string{"first", "second", "third"} {
		upgradeTo(ns, greeting)
		assert.False(t, hasRecord())
	}
	upgradeTo(ns, "reads")
	ns.ConfigMap("flags").AssertField(".data.key", "false true 4")
	assert.True(t, hasRecord())
}

func TestDiffPreviewsTheFlagsThatTheManagerUses(t *testing.T) {
	ns := framework.Parallel(t)
	files := framework.ChartFiles{"templates/web.yaml": releaseFlags + passwordKeptOnUpgrade}
	repository := ns.ChartRepository(chartserver.Options{}, files)
	current := framework.ChartAt(repository.URL(), "1.0.0", "")
	ns.PublishChart(framework.Revert, current)
	ns.Instantiate("app", "").Ready()

	for _, step := range []struct{ version, flags string }{{"2.0.0", "false true 2"}, {"3.0.0", "false true 3"}} {
		repository.Add("web", step.version, ns.Pack(step.version, files))
		next := framework.ChartAt(repository.URL(), step.version, "")
		diffChart(ns, framework.Revert, next).Exits(1, "+  key: "+step.flags).Without("Secret")
		ns.PublishChart(framework.Revert, next)
		ns.ConfigMap("flags").Await(".data.key", step.flags)
		ns.Settle()
		diffChart(ns, framework.Revert, next).Exits(0)
	}
}

func TestAnInstallThatIsRenderedAgainKeepsThePasswordThatAnUpgradeWould(t *testing.T) {
	ns := framework.Parallel(t)
	chart := framework.ValuesTemplate(framework.GreetingValues) + ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml": releaseFlags + passwordKeptOnUpgrade + framework.ConfigMap("web", "{{ .Values.greeting }}") +
			`{{ if .Capabilities.APIVersions.Has "$NS.example.com/v1" }}` + "\n" + framework.ConfigMaps("monitor") + "{{ end }}",
	})
	ns.PublishChart(framework.Revert+framework.GreetingParameter, chart)
	upgradeTo(ns, "first")
	flags, login := ns.ConfigMap("flags"), ns.Object("Secret", "login")
	password := login.Field(".data.key")

	ns.InstallWidgets()
	framework.Eventually(t, func() error {
		ns.Instance("app").Touch()
		_, err := ns.ConfigMap("monitor").TryGet()
		return err
	})
	ns.Settle()
	login.AssertField(".data.key", password)
	flags.AssertField(".data.key", "false true 2")
	upgradeTo(ns, "second")
	flags.AssertField(".data.key", "false true 3")

	// A rotation renders as an install too, and a change of the SDK discards that render.
	ns.Instance("app").Patch("metadata: {annotations: {$P/regenerate: once}}")
	login.AwaitChange(".data.key", password)
	ns.Settle()
	password = login.Field(".data.key")
	ns.PublishChart(framework.Revert+framework.GreetingParameter, "version: v4\n"+chart)
	flags.Await(".data.key", "false true 5")
	ns.Settle()
	login.AssertField(".data.key", password)
}

func TestRegenerateRotatesAPasswordThatOnlyAnInstallRenders(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", "{{ if .Release.IsInstall }}\n"+
		framework.Manifest("Secret", "name: login, annotations: {helm.sh/resource-policy: keep}", "stringData: {key: '{{ randAlphaNum 24 }}'}")+"{{ end }}")
	login := ns.Object("Secret", "login")
	upgradeTo(ns, "first")
	password := login.Field(".data.key")
	upgradeTo(ns, "second")
	login.AssertField(".data.key", password)

	ns.Instance("app").Patch("metadata: {annotations: {$P/regenerate: once}}")
	login.AwaitChange(".data.key", password)
}
