//go:build upgrade

package upgrade

import (
	"errors"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

// These are the scenarios of templates.v2.stakater.com.

// greeting renders the ConfigMap "web" from the parameter "greeting".
var greeting = framework.ConfigMap("web", "{{ .parameters.greeting | quote }}")

// passwordSecret renders a Secret whose entry "key" is random.
func passwordSecret(name string) string {
	return framework.Manifest("Secret", "name: "+name, "stringData:\n  key: {{ randAlphaNum 24 | quote }}")
}

// appAndTemplate returns the owners of a scenario that has only the instance and the Template "app".
func appAndTemplate(ns *framework.Namespace) []framework.Object {
	return []framework.Object{ns.Instance("app").Object, ns.Template("app").Object}
}

func generatedValues(ns *framework.Namespace) scenario {
	const spec = framework.Revert + framework.GreetingParameter
	body := `{{ $ca := genCA "ca" 365 }}{{ $cert := genSignedCert "web" nil (list "web") 365 $ca }}` + "\n" +
		framework.Manifest("Secret", "name: login", `stringData:
  key: {{ randAlphaNum 24 | quote }}
  id: {{ uuidv4 }}
  auth: {{ htpasswd "user" "password" | quote }}
  ca.crt: {{ $ca.Cert | quote }}
  tls.crt: {{ $cert.Cert | quote }}
  tls.key: {{ $cert.Key | quote }}`) +
		framework.ConfigMap("clock", "{{ now.UnixNano | quote }}") + greeting
	ns.Deploy(spec, body)
	data, password := ns.Object("Secret", "login").Field(".data"), ns.Object("Secret", "login").Field(".data.key")

	return scenario{
		repaired: []framework.Object{ns.Object("Secret", "login"), ns.ConfigMap("clock")},
		owners:   appAndTemplate(ns),
		edit: func(ns *framework.Namespace) {
			login, app := ns.Object("Secret", "login"), ns.Instantiate("app", framework.Greet("edited"))
			app.Ready()
			assert.Equal(ns.T, "edited", ns.ConfigMap("web").Field(".data.key"))
			assert.Equal(ns.T, data, login.Field(".data"), "an edit of the instance keeps the password and the CA")

			ns.Publish(spec, passwordSecret("earlier")+body)
			app.Ready()
			assert.Equal(ns.T, data, login.Field(".data"), "an edit of the Template keeps the password and the CA")
			assert.NotContains(ns.T, []string{"", password}, ns.Object("Secret", "earlier").Field(".data.key"))

			app.Patch("metadata: {annotations: {$P/regenerate: once}}")
			framework.Eventually(ns.T, func() error {
				if login.Field(".data.key") == password {
					return errors.New("the password is not regenerated")
				}
				return nil
			})
		},
	}
}

func strictInstance(ns *framework.Namespace) scenario {
	const spec = "sync: {mode: strict, ignoreFields: [data.free]}\n"
	ns.Deploy(spec, framework.ConfigMaps("web", "old", "tuned"))
	ns.ConfigMap("tuned").Patch("data: {free: mine}")

	return scenario{
		repaired: []framework.Object{ns.ConfigMap("web")},
		owners:   appAndTemplate(ns),
		edit: func(ns *framework.Namespace) {
			// No manager has written this object since the release did.
			tuned, tenant := ns.ConfigMap("tuned"), ns.Editor("$NS-tenant")
			tenant.AwaitProtected(tuned)
			ns.AssertRefused(tenant.TryPatch(tuned, "data: {key: edited}"), "TemplateInstance $NS/app", "data.key")
			assert.NoError(ns.T, tenant.TryPatch(tuned, "data: {free: edited}"))

			ns.Publish(spec, framework.ConfigMaps("web")+framework.ConfigMap("tuned", "next"))
			ns.Instance("app").Ready()
			assert.JSONEq(ns.T, `{"key": "next", "free": "mine"}`, tuned.Field(".data"))
			ns.ConfigMap("old").AwaitGone()
		},
	}
}

func frozenInstance(ns *framework.Namespace) scenario {
	const frozen = "Synced=False/Frozen"
	body := greeting + framework.ConfigMaps("deleted")
	frozenAt := ns.Deploy(framework.Frozen+framework.GreetingParameter, body).Reaches(frozen).FirstAppliedAt
	ns.ConfigMap("web").Patch("data: {key: by hand}")
	ns.ConfigMap("deleted").Remove()

	return scenario{
		owners: appAndTemplate(ns),
		edit: func(ns *framework.Namespace) {
			app := ns.Instance("app")
			assert.NotContains(ns.T, framework.Message(app.Reaches(frozen).Conditions, "Synced"), "waiting", "no input has changed")
			ns.Instantiate("app", framework.Greet("edited")).Reaches(frozen, "waiting")
			app.PatchStatus("status: null")
			assert.Equal(ns.T, frozenAt, app.Reaches(frozen).FirstAppliedAt, "the release's annotation restores a lost status")
			assert.Equal(ns.T, "by hand", ns.ConfigMap("web").Field(".data.key"))
			ns.ConfigMap("deleted").AssertAbsent()

			ns.Publish(framework.Revert+framework.GreetingParameter, body)
			app.Ready()
			assert.Equal(ns.T, "edited", ns.ConfigMap("web").Field(".data.key"))
			ns.ConfigMap("deleted").AssertAlive()
		},
	}
}

func job(metadata, image, more string) string {
	return framework.Manifest("Job", metadata,
		fmt.Sprintf("spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: %q}]}}, %s}", image, more))
}

const (
	withTTL    = "ttlSecondsAfterFinished: 0"
	firstImage = ".spec.template.spec.containers[0].image"
)

// expireJob does what the TTL controller would, which deletes in the foreground.
func expireJob(job framework.Object) {
	require.NoError(job.NS.T, framework.Cluster.Client.Delete(job.NS.T.Context(), job.Stub(), client.PropagationPolicy("Foreground")))
	job.AwaitGone()
}

// hookedChart has a random password, a hook that stays after it has run, and one that is deleted.
var hookedChart = framework.ChartFiles{
	"templates/web.yaml":   framework.ConfigMap("web", "{{ .Values.greeting | quote }}"),
	"templates/login.yaml": passwordSecret("login"),
	"templates/hooks.yaml": job(`name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`, "hook", "") +
		job("name: seed, annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}", "hook", ""),
}

func finishInstallHooks(ns *framework.Namespace) {
	framework.FinishJob(ns.Object("Job", "migrate"))
	framework.FinishJob(ns.Object("Job", "seed"))
	ns.Object("Job", "seed").AwaitGone()
}

func chartWithHooks(ns *framework.Namespace, helmVersion string) scenario {
	ns.PublishChart(framework.Revert+framework.GreetingParameter,
		"version: "+helmVersion+"\n"+ns.ServedChart(hookedChart)+framework.ValuesTemplate(framework.GreetingValues))
	ns.Instantiate("app", "")
	finishInstallHooks(ns)
	ns.Instance("app").Ready()
	installHook := ns.Object("Job", "migrate").UID()

	return scenario{
		repaired: []framework.Object{ns.Object("Secret", "login")},
		owners:   appAndTemplate(ns),
		edit: func(ns *framework.Namespace) {
			app, migrate := ns.Instantiate("app", framework.Greet("edited")), ns.Object("Job", "migrate")
			app.Reaches("Applied=Unknown/Waiting", "pre-upgrade hook", "migrate")
			migrate.AwaitReplaced(installHook)
			assert.Equal(ns.T, "hello", ns.ConfigMap("web").Field(".data.key"), "the edit waits for the hook")
			framework.FinishJob(migrate)
			app.Ready()
			assert.Equal(ns.T, "edited", ns.ConfigMap("web").Field(".data.key"))
			ns.Object("Job", "seed").AssertAbsent()
		},
	}
}

// upgradedChart was upgraded by a release that rendered every chart as an install, and that undid a post hook
// with the name of an ordinary object. The render of one instance is stored, and that of the other is not.
func upgradedChart(ns *framework.Namespace) scenario {
	chart := framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("'{{ .Release.Name }}'",
		`"{{ .Values.greeting }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"`) + `{{ if eq .Release.Name "app" }}` + "\n" +
		framework.ConfigMap("both", "ordinary") +
		framework.Manifest("ConfigMap", "name: both, annotations: {helm.sh/hook: post-upgrade}", "data: {key: hook}") +
		framework.Manifest("Secret", "name: login", `data:
  key: {{ if .Release.IsUpgrade }}{{ (lookup "v1" "Secret" .Release.Namespace "login").data.key }}{{ else }}{{ randAlphaNum 24 | b64enc }}{{ end }}`) +
		"{{ end }}"}
	ns.PublishChart(framework.Revert+framework.GreetingParameter, ns.ServedChart(chart)+framework.ValuesTemplate(framework.GreetingValues))
	names := []string{"app", "plain"}
	for _, name := range names {
		for _, greeting := range []string{"first", "second", "third"} {
			ns.Instantiate(name, framework.Greet(greeting)).Ready()
		}
		ns.ConfigMap(name).AssertField(".data.key", "third false 1")
	}
	ns.Instance("app").Touch()
	ns.ConfigMap("both").Await(".data.key", "ordinary")
	password := ns.Object("Secret", "login").Field(".data.key")

	return scenario{
		repaired: []framework.Object{ns.ConfigMap("app"), ns.ConfigMap("plain")},
		owners:   append([]framework.Object{ns.Instance("plain").Object}, appAndTemplate(ns)...),
		edit: func(ns *framework.Namespace) {
			for _, name := range names {
				ns.Instantiate(name, framework.Greet("edited")).Ready()
				ns.ConfigMap(name).AssertField(".data.key", "edited true 2")
			}
			ns.Object("Secret", "login").AssertField(".data.key", password)
			ns.ConfigMap("both").AssertField(".data.key", "hook")
		},
	}
}

// haltedRollout has one instance that has moved, one that the new revision broke, and two that are held.
func haltedRollout(ns *framework.Namespace) scenario {
	const halted, held = "RolledOut=False/Halted", "Synced=False/RolloutPending"
	deployments, spec := ns.RunDeploymentController(), framework.Staged("maxUnavailable: 1")
	template := ns.Publish(spec, framework.WebFleet("web:1")+framework.SettingsFleet("first"))
	instances := ns.InstantiateFleet(4)
	template.AwaitCounts(framework.AllHealthy(4))
	breakSecond := `{{ eq .instance.name "app-001" | ternary "` + framework.BadImage + `" "web:2" }}`
	ns.Publish(spec, framework.WebFleet(breakSecond)+framework.SettingsFleet("second")).Reaches(halted, "app-001")
	template.AwaitCounts(v2alpha1.InstanceCounts{Total: 4, Updated: 2, Ready: 4, Healthy: 3})
	template.AwaitStoredRevisions(2)
	instances[2].Reaches(held)
	instances[3].Reaches(held)

	s := scenario{edit: func(ns *framework.Namespace) {
		template := ns.Template("app")
		template.Reaches(halted, "app-001 is Degraded")
		newcomer := ns.Instantiate("newcomer", "")
		newcomer.Reaches(held)
		assert.Equal(ns.T, "first", ns.ConfigMap("newcomer").Field(".data.key"), "it starts on the last complete revision")
		newcomer.Remove()
		assert.Equal(ns.T, []string{"app-000"}, deployments.EverRan("web:2"))

		ns.Publish(spec, framework.WebFleet("web:3")+framework.SettingsFleet("third")).Reaches("RolledOut=True/Complete")
		template.AwaitCounts(framework.AllHealthy(4))
		assert.Equal(ns.T, []string{"app-001", "app-000", "app-002", "app-003"}, deployments.EverRan("web:3"), "the broken one goes first")
		template.AwaitStoredRevisions(1)
	}}
	for _, instance := range instances {
		s.repaired = append(s.repaired, ns.ConfigMap(instance.Name))
		s.owners = append(s.owners, instance.Object)
	}
	s.owners = append(s.owners, template.Object)
	return s
}

func expiredJob(ns *framework.Namespace) scenario {
	const spec = framework.Revert + framework.GreetingParameter
	ns.Deploy(spec, job("name: once", "once:1", withTTL)+greeting)
	framework.FinishJob(ns.Object("Job", "once"))
	expireJob(ns.Object("Job", "once"))
	ns.Instance("app").AwaitStatus(func(live *v2alpha1.TemplateInstance) error {
		if len(live.Status.FinishedJobs) == 0 {
			return errors.New("no Job is listed as finished")
		}
		return nil
	})

	return scenario{
		repaired: []framework.Object{ns.ConfigMap("web")},
		owners:   appAndTemplate(ns),
		edit: func(ns *framework.Namespace) {
			app, once := ns.Instantiate("app", framework.Greet("edited")), ns.Object("Job", "once")
			app.Ready()
			assert.Equal(ns.T, "edited", ns.ConfigMap("web").Field(".data.key"))
			once.AssertAbsent()

			ns.Publish(spec, job("name: once", "once:2", withTTL)+greeting)
			app.Ready()
			assert.Equal(ns.T, "once:2", once.Field(firstImage), "a Job with a new spec does run")
		},
	}
}

// selectedNamespace returns the namespace $NS-suffix, which has the label "selected-by: $NS".
func selectedNamespace(ns *framework.Namespace, suffix string) *framework.Namespace {
	sibling := ns.Sibling(suffix)
	ns.Object("Namespace", sibling.Name).Patch("metadata: {labels: {selected-by: $NS}}")
	return sibling
}

func deselectNamespace(ns *framework.Namespace, suffix string) *framework.Namespace {
	sibling := ns.Sibling(suffix)
	ns.Object("Namespace", sibling.Name).Patch("metadata: {labels: {selected-by: null}}")
	return sibling
}

// fanOut has a parent instance that renders a child instance into each selected namespace.
func fanOut(ns *framework.Namespace) scenario {
	const childSpec = framework.Revert + framework.Anywhere
	first, second := selectedNamespace(ns, "a"), selectedNamespace(ns, "b")
	ns.PublishAs("child", childSpec, framework.ConfigMap("web", "first"))
	ns.Publish(framework.Revert+"parameters: [{name: namespaces, type: array, required: true}]",
		framework.ConfigMaps("parent")+"{{ range .parameters.namespaces }}\n"+
			framework.Manifest("TemplateInstance", "name: child, namespace: '{{ . }}'", "spec: {templateRef: {name: child, namespace: $NS}}")+"{{ end }}")
	ns.Instantiate("app", `parameters:
  - name: namespaces
    valueFrom:
      objectFieldRef: {apiVersion: v1, kind: Namespace, labelSelector: {matchLabels: {selected-by: $NS}}, jsonPath: ".items[*].metadata.name"}`)
	first.Instance("child").Ready()
	second.Instance("child").Ready()
	ns.Instance("app").Ready()

	return scenario{
		repaired: []framework.Object{ns.ConfigMap("parent"), first.ConfigMap("web"), second.ConfigMap("web")},
		owners:   append(appAndTemplate(ns), ns.Template("child").Object),
		edit: func(ns *framework.Namespace) {
			kept := ns.Sibling("a")
			kept.Instance("child").Patch("spec: {templateRef: {name: other}}")
			kept.Instance("child").Await(".spec.templateRef.name", "child")

			ns.PublishAs("child", childSpec, framework.ConfigMap("web", "second"))
			kept.ConfigMap("web").Await(".data.key", "second")
			selectedNamespace(ns, "c").ConfigMap("web").Await(".data.key", "second")
			left := deselectNamespace(ns, "b")
			left.Instance("child").AwaitGone()
			left.ConfigMap("web").AssertAbsent()
		},
	}
}
