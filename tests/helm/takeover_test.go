package helm

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const (
	takeOver      = "takeOver: true\n"
	forgetRelease = "kubectl delete secret -n $NS -l owner=helm,name=app"
	helmsMarks    = "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: $NS}"
)

func workload(kind, more string) string {
	return framework.Manifest(kind, "name: web, labels: {app.kubernetes.io/managed-by: '{{ .Release.Service }}'}", `spec:
  `+more+`
  selector: {matchLabels: {app: `+kind+`}}
  template:
    metadata: {labels: {app: `+kind+`}, annotations: {checksum: '{{ sha256sum $password }}'}}
    spec:
      serviceAccountName: web
      containers:
        - name: web
          image: 'web:{{ if .Release.IsInstall }}latest{{ else }}1{{ end }}'
          ports: [{containerPort: 80}]
          {{- if ne .Values.stage "third" }}
          env: [{name: EARLY, value: "yes"}]
          {{- end }}`)
}

// application keeps its password only if it is rendered as an upgrade.
var application = framework.ChartFiles{
	"templates/all.yaml": `{{ $password := randAlphaNum 16 }}
{{ if .Release.IsUpgrade }}{{ $password = (lookup "v1" "Secret" .Release.Namespace "db").data.password | b64dec }}{{ end }}
` + framework.Manifest("Secret", "name: db", "stringData: {password: '{{ $password }}'}") +
		workload("Deployment", "") + workload("StatefulSet", "volumeClaimTemplates: [{metadata: {name: data}, spec: "+claim+"}]") +
		framework.Manifest("PersistentVolumeClaim", "name: data", "spec: "+claim) +
		framework.Manifest("Service", "name: web", "spec: {type: NodePort, ports: [{port: 80}]}") +
		framework.Manifest("ConfigMap", "name: flags", "data:\n  key: "+flags+"\n  {{ .Values.stage }}: here"),
	"templates/hooks.yaml": job(hook("seed", "pre-install,post-install", replaced)) + job(hook("migrate", "pre-install,pre-upgrade", replaced)) +
		framework.ConfigMap(strings.TrimPrefix(hook("script", "pre-install,pre-upgrade", replaced), "name: "), "'{{ .Release.Revision }}'"),
}

const claim = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

// release is one that real Helm has installed, with a repository from which a Template gets the same chart.
type release struct {
	*side
	chart string
}

func install(ns *framework.Namespace, sdk string, files framework.ChartFiles) release {
	r := release{side: newSide(ns)}
	r.installer = map[string]installer{"v3": helm3{ns}, "v4": helm4{ns}}[sdk]
	r.archives["1.0.0"] = ns.Pack("1.0.0", files)
	r.chart = "version: " + sdk + "\n" + framework.ChartAt(ns.ChartRepository(chartserver.Options{}, files).URL(), "1.0.0", "")
	r.deploy(true, "1.0.0", r.archive("1.0.0"), "first")
	return r
}

func forBothHelms(t *testing.T, files framework.ChartFiles, test func(*testing.T, release)) {
	t.Parallel()
	for _, sdk := range []string{"v3", "v4"} {
		t.Run(sdk, func(t *testing.T) { test(t, install(framework.Parallel(t), sdk, files)) })
	}
}

func (r release) upgrade(stage string) { r.deploy(false, "1.0.0", r.archive("1.0.0"), stage) }

// publish gives the Template these lines of its spec and of spec.helm, and returns the instance.
func (r release) publish(spec, helm, stage string) framework.Instance {
	r.T.Helper()
	r.PublishChart(spec, r.chart+helm+framework.ValuesTemplate("stage: "+stage))
	if strings.Contains(spec, "applyAs") {
		return r.Instantiate(releaseName, "serviceAccountRef: {name: deployer}")
	}
	return r.Instantiate(releaseName, "")
}

func (r release) record(revision int) framework.Object {
	return r.Object("Secret", fmt.Sprintf("sh.helm.release.v1.%s.v%d", releaseName, revision))
}

// run runs a command that a message has given.
func (r release) run(command string) {
	framework.Cluster.Kubectl(r.T, strings.TrimPrefix(r.Expand(command), "kubectl "))
}

// running returns what a takeover of application must not change. A workload whose spec stays gets no new ReplicaSet or
// ControllerRevision.
func (r release) running() map[string]string {
	found := map[string]string{}
	for kind, name := range map[string]string{"Secret": "db", "Deployment": "web", "StatefulSet": "web", "Service": "web", "PersistentVolumeClaim": "data"} {
		o := r.Object(kind, name)
		found[kind] = fmt.Sprint(o.UID(), o.Field(".spec"), o.Field(".data"))
	}
	return found
}

// awaitWarning waits until the instance does, or does not, warn of helm uninstall.
func awaitWarning(app framework.Instance, want bool) {
	app.NS.T.Helper()
	framework.Eventually(app.NS.T, func() error {
		message := app.Field(`.status.conditions[?(@.type=="HelmReleaseRemains")].message`)
		if strings.Contains(message, "helm uninstall would still delete") != want || strings.Contains(message, app.NS.Expand(forgetRelease)) != want {
			return fmt.Errorf("HelmReleaseRemains says %q", message)
		}
		return nil
	})
}

func TestAReleaseIsTakenOverAsItRuns(t *testing.T) {
	forBothHelms(t, application, func(t *testing.T, r release) {
		r.upgrade("first")
		before, helmsJobs, flags := r.running(), len(r.jobsRun()), r.ConfigMap("flags")
		r.Apply(framework.Manifest("ConfigMap", "name: flags", "data: {added: by hand}"))

		app := r.publish(framework.Revert, takeOver, "second")
		app.Ready()
		assert.Equal(t, before, r.running())
		r.Object("StatefulSet", "web").AssertField(".metadata.generation", "2")
		flags.AssertField(".data", `{"added":"by hand","key":"second 1.0.0 false true 3","second":"here"}`)
		flags.AssertField(framework.Annotation("deletion-policy"), "Orphan")
		assert.Equal(t, []string{"migrate"}, r.jobsRun()[helmsJobs:], "the upgrade hooks run, and the install hooks do not")
		r.ConfigMap("script").AssertField(".data.key", "3")
		awaitWarning(app, true)
		app.AwaitEvents("Normal/Applied", "Warning/HelmReleaseRemains")
		r.record(2).AssertAlive()

		r.Settle()
		requests := r.RecordRequests()
		app.Touch()
		r.Settle()
		assert.Empty(t, requests().Lines(), "a reconcile at rest")

		r.run(forgetRelease)
		awaitWarning(app, false)
		r.publish(framework.Revert, "", "second").Await(".status.resolvedTemplateRef.generation", "2")
		r.Settle()
		assert.Equal(t, []string{"templateinstances/status"}, resourcesOf(requests().Writes()), "neither step changes an object")

		r.publish(framework.Revert, "", "third").Await(".status.resolvedTemplateRef.generation", "3")
		flags.Await(".data", `{"added":"by hand","key":"third 1.0.0 false true 4","third":"here"}`)
		app.Ready()
		r.Object("Deployment", "web").AssertField("..env", "")
		assert.Equal(t, []string{"migrate", "migrate"}, r.jobsRun()[helmsJobs:])

		app.Remove()
		r.Object("Deployment", "web").AssertOrphaned(app)
		assert.Equal(t, before["Secret"], r.running()["Secret"])
	})
}

func resourcesOf(requests framework.Requests) (resources []string) {
	seen := map[string]bool{}
	for _, request := range requests {
		if !seen[request.Resource] {
			resources = append(resources, request.Resource)
		}
		seen[request.Resource] = true
	}
	return resources
}

func TestTheConflictWithAReleaseOffersTheTakeover(t *testing.T) {
	files := framework.ChartFiles{"templates/all.yaml": application["templates/all.yaml"]}
	forBothHelms(t, files, func(t *testing.T, r release) {
		r.upgrade("first")
		before, requests := r.running(), r.RecordRequests()
		r.publish(framework.Revert, "", "first").Reaches("Applied=False/OwnershipConflict", "Helm release app", "helm.takeOver: true")
		assert.NotContains(t, requests().Lines(), "list secrets/", "nobody looks for a release")

		// The install has stored its render, with a password of its own.
		app := r.publish(framework.Frozen, takeOver, "first")
		app.Reaches("Synced=False/Frozen")
		assert.Equal(t, before, r.running())
		r.ConfigMap("flags").AssertField(".data.key", "first 1.0.0 false true 3")

		awaitWarning(app, true)
		r.uninstall()
		r.Object("Deployment", "web").AwaitGone()
		awaitWarning(app, false)
	})
}

func TestTheWarningOfHelmUninstallOutlastsAFailedRender(t *testing.T) {
	forBothHelms(t, framework.ChartFiles{"templates/all.yaml": framework.ConfigMaps("web")}, func(_ *testing.T, r release) {
		r.publish(framework.Revert, takeOver, "first").Ready()
		app := r.publish(framework.Revert, takeOver, `{{ fail "broken" }}`)
		app.Reaches("Rendered=False/TemplateExecutionFailed", "broken")
		awaitWarning(app, true)
		r.run(forgetRelease)
		awaitWarning(app, false)
	})
}

func TestHelmGoesOnWithAReleaseThatTheInstanceHasLeft(t *testing.T) {
	forBothHelms(t, framework.ChartFiles{"templates/all.yaml": framework.ConfigMaps("web")}, func(t *testing.T, r release) {
		uid := r.ConfigMap("web").UID()
		app := r.publish(framework.Revert, takeOver, "first")
		app.Ready()
		app.Remove()
		r.upgrade("second")
		assert.Equal(t, uid, r.ConfigMap("web").UID())
		r.uninstall()
		r.ConfigMap("web").AwaitGone()
	})
}

func TestATakenObjectStaysKeptThoughTheRenderNoLongerSaysSo(t *testing.T) {
	files := framework.ChartFiles{"templates/all.yaml": `{{ $first := eq .Values.stage "first" }}` + "\n" + framework.ConfigMaps(
		"by-helm, annotations: { {{ if $first }}helm.sh/resource-policy: keep{{ end }} }",
		"by-annotation, annotations: { {{ if $first }}$P/deletion-policy: Orphan{{ end }} }",
		"by-label, labels: { {{ if $first }}$P/deletion-policy: Orphan{{ end }} }")}
	forBothHelms(t, files, func(_ *testing.T, r release) {
		app := r.publish(framework.Revert, takeOver, "second")
		app.Ready()
		app.Remove()
		for _, name := range []string{"by-helm", "by-annotation", "by-label"} {
			r.ConfigMap(name).AssertOrphaned(app)
		}
	})
}

func TestWhatALaterEditRendersIsTakenThen(t *testing.T) {
	r := install(framework.Parallel(t), "v4", framework.ChartFiles{
		"templates/always.yaml": framework.ConfigMap("both", "ordinary") + framework.Manifest("ConfigMap", hook("both", "post-install", replaced), "data: {key: hook}"),
		"templates/optional.yaml": when(`ne .Values.stage "less"`, job(hook("migrate", "pre-install,pre-upgrade", replaced))+
			framework.Manifest("Secret", "name: db", "stringData: {password: 'pw-{{ .Values.stage }}'}")),
	})
	secret := r.Object("Secret", "db")
	uid, version := secret.UID(), secret.Version()
	r.publish(framework.Revert, takeOver, "less").Ready()
	r.ConfigMap("both").AssertField(".data.key", "ordinary")

	r.publish(framework.Revert, takeOver, "other").Reaches("Rendered=False/GeneratedValueConflict", `key "password" of Secret $NS/db`)
	assert.Equal(t, version, secret.Version())

	app := r.publish(framework.Revert, takeOver, "first")
	secret.Await(framework.NameLabel, releaseName)
	app.Ready()
	assert.Equal(t, uid, secret.UID())
	assert.Equal(t, []string{"migrate", "migrate"}, r.jobsRun())
}

func TestRegenerateLetsATakeoverReplaceAPassword(t *testing.T) {
	r := install(framework.Parallel(t), "v3", framework.ChartFiles{"templates/db.yaml": framework.Manifest("Secret", "name: db", "stringData: {password: '"+password+"'}")})
	secret := r.Object("Secret", "db")
	before := secret.Field(".data.password")
	app := r.publish(framework.Revert, takeOver, "first")
	app.Reaches("Rendered=False/GeneratedValueConflict")
	app.Patch("metadata: {annotations: {$P/regenerate: now}}")
	app.Ready()
	assert.NotEqual(t, before, secret.Field(".data.password"))
}

func TestATakeoverChangesNoValueOfASecret(t *testing.T) {
	files := framework.ChartFiles{
		"templates/all.yaml": framework.ConfigMaps("web") + job(hook("migrate", "pre-upgrade", replaced)) + framework.Manifest("Secret", "name: db", `stringData:
  given: pw-{{ .Values.stage }}
  drawn: `+password+`
  {{ .Values.stage }}-only: something`),
	}
	forBothHelms(t, files, func(t *testing.T, r release) {
		secret := r.Object("Secret", "db")
		r.Apply(framework.Manifest("Secret", "name: db", "stringData: {added: by hand}"))
		data, requests := secret.Field(".data"), r.RecordRequests()

		app := r.publish(framework.Revert, takeOver, "second")
		status := app.Reaches("Rendered=False/GeneratedValueConflict", "helm get values app",
			`drop key "drawn" of Secret $NS/db, key "first-only" of Secret $NS/db, key "given" of Secret $NS/db, so nothing`)
		assert.NotContains(t, framework.Message(status.Conditions, "Rendered"), "pw-")
		assert.Subset(t, []string{"templateinstances/status", "templates", "events"}, resourcesOf(requests().Writes()))

		r.publish("sync: {mode: revert, ignoreFields: [data.drawn]}", takeOver, "first").Ready()
		secret.AssertField(".data", data)
	})
}

func TestATakeoverTakesAGeneratedValueBack(t *testing.T) {
	r := install(framework.Parallel(t), "v3", framework.ChartFiles{"templates/all.yaml": "{{ $password := .Values.stage }}\n" +
		framework.Manifest("Secret", "name: db", "stringData: {password: '{{ $password }}'}") + workload("Deployment", "")})
	r.upgrade("first")
	pods := r.Object("Deployment", "web").Field(".spec.template")
	r.publish(framework.Revert, takeOver, `{{ remember "db" (randAlpha 5) | quote }}`).Ready()
	r.Object("Secret", "db").AssertField(".data.password", framework.Base64("first"))
	r.Object("Deployment", "web").AssertField(".spec.template", pods)
}

func TestATakeoverWaitsUntilNothingIsInItsWay(t *testing.T) {
	r := install(framework.Parallel(t), "v4", framework.ChartFiles{
		"templates/all.yaml": framework.ConfigMaps("web", "other", "$NS, namespace: default") + job(hook("migrate", "pre-upgrade", replaced)),
	})
	const owner = "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Boss, name: boss, uid: '1'}]}"
	web, far := r.ConfigMap("web"), (&framework.Namespace{T: t, Name: "default", Home: r.Name}).ConfigMap("$NS")
	r.record(1).Patch("metadata: {labels: {status: pending-upgrade}}")
	app, requests := r.publish(framework.Revert, takeOver, "first"), r.RecordRequests()
	refused := func(fragments ...string) { app.Reaches("Applied=False/OwnershipConflict", fragments...) }

	refused("Helm release app is pending-upgrade")
	r.record(1).Patch(owner)
	r.record(1).Patch("metadata: {labels: {status: deployed}}")
	refused("sh.helm.release.v1.app.v1", "managed by Boss boss")
	web.Patch("metadata: {labels: {helm.toolkit.fluxcd.io/name: app}}")
	r.record(1).Patch("metadata: {ownerReferences: null}")
	const handOver = "kubectl annotate configmap $NS -n default $P/instance-ref=$NS/app"
	refused("ConfigMap $NS/web: it is managed by Flux", handOver)
	r.run(handOver)
	web.Patch("metadata: {labels: {helm.toolkit.fluxcd.io/name: null}, annotations: {meta.helm.sh/release-name: another}}")
	refused("Helm release another")
	assert.Subset(t, []string{"templateinstances/status", "templateinstances", "templates", "events"}, resourcesOf(requests().Writes()))

	uid := far.UID()
	web.Patch("metadata: {annotations: {meta.helm.sh/release-name: app}}")
	app.Ready()
	app.Remove()
	far.AssertOrphaned(app)
	assert.Equal(t, uid, far.UID())
}

func TestATakeoverHasOnlyTheRightsOfItsAccount(t *testing.T) {
	r := install(framework.Parallel(t), "v3", application)
	r.upgrade("first")
	before := r.running()
	r.Apply(framework.Manifest("ServiceAccount", "name: deployer", ""))
	r.PermitImpersonation("deployer")
	const strictAsAccount = "sync: {mode: strict}\napplyAs: InstanceServiceAccount"

	// Whether a guess of the password is right must make no difference.
	r.PublishChart(strictAsAccount, takeOver+r.ServedChart(framework.ChartFiles{"templates/guess.yaml": framework.Manifest("Secret", "name: db", "stringData: {password: guess}")}))
	r.Instantiate(releaseName, "serviceAccountRef: {name: deployer}").Reaches("Applied=False/ApplyFailed", "nothing is taken over", `resources: ["secrets"], verbs: ["get"]`)

	r.EditingAccount()
	r.publish(strictAsAccount, takeOver, "first").Reaches("Synced=True/SyncActive")
	assert.Equal(t, before, r.running())
	r.Editor("editor").AwaitProtected(r.ConfigMap("flags"))
}

func TestOnlyAReleaseMakesATakeoverAnUpgrade(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ existing, helm, want string }{
		"there is none":        {want: "true false 1"},
		"its Secrets are gone": {existing: framework.ConfigMaps("flags, " + helmsMarks), want: "false true 2"},
		"its uninstall has kept an object": {
			existing: framework.ConfigMaps("flags, " + strings.Replace(helmsMarks, "annotations: {", "annotations: {helm.sh/resource-policy: keep, ", 1)),
			want:     "true false 1",
		},
		"it has another name": {
			existing: framework.Manifest("Secret", "name: record, labels: {owner: helm, name: shop, version: '7', status: failed}", ""),
			helm:     "releaseName: shop\n", want: "false true 8",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(c.existing)
			ns.PublishChart(framework.Revert, takeOver+c.helm+ns.ServedChart(framework.ChartFiles{"templates/flags.yaml": framework.ConfigMap("flags", flags)}))
			app := ns.Instantiate(releaseName, "")
			app.Ready()
			ns.ConfigMap("flags").AssertField(".data.key", " 1.0.0 "+c.want)
			awaitWarning(app, false)
		})
	}
}

func TestATakeoverSurvivesACrashHalfWay(t *testing.T) {
	// Helm does not run the Pod, which holds the takeover until the test ends it.
	files := maps.Clone(application)
	files["templates/pause.yaml"] = when(`eq .Values.stage "second"`,
		framework.Manifest("Pod", hook("pause", "pre-upgrade", replaced), "spec: {containers: "+framework.OneContainer+"}"))
	r := install(framework.Serial(t), "v3", files)
	r.upgrade("first")
	before, helmsJobs := r.running(), len(r.jobsRun())
	app := r.publish(framework.Revert, takeOver, "second")
	app.Reaches("Applied=Unknown/Waiting", "pause")

	r.CrashManager()
	r.run(forgetRelease)
	r.Object("Pod", "pause").PatchStatus("status: {phase: Succeeded}")
	r.StartManager()
	app.Ready()
	assert.Equal(t, before, r.running())
	r.ConfigMap("flags").AssertField(".data.key", "second 1.0.0 false true 3")
	require.Equal(t, []string{"migrate"}, r.jobsRun()[helmsJobs:])
}
