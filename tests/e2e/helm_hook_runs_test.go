package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestGoingBackToEarlierValuesRunsEveryHookAgain(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", hookJob(hookMetadata("migrate", "pre-upgrade", 0, ""), "")+hookJob(hookMetadata("verify", "post-upgrade", 0, ""), ""))
	app, migrate, verify := ns.Instantiate("app", ""), ns.Object("Job", "migrate"), ns.Object("Job", "verify")
	app.Ready()
	upgrade := func() {
		t.Helper()
		ns.Instantiate("app", framework.Greet("good")).Reaches(waitingForHook, "migrate")
		framework.FinishJob(migrate)
		app.Reaches(waitingForHook, "verify")
		framework.FinishJob(verify)
		app.Ready()
	}
	upgrade()
	first := verify.UID()

	// This run never gets to the second hook, whose Job is still that of the values to come.
	ns.Instantiate("app", framework.Greet("bad")).Reaches(waitingForHook, "migrate")
	failJob(migrate)
	app.Reaches("Applied=False/HookFailed")

	upgrade()
	assert.NotEqual(t, first, verify.UID())
}

func TestPostInstallHookRunsAfterAnInterruptedInstall(t *testing.T) {
	ns := framework.Parallel(t)
	// The first reconciles apply one object of two, and cannot report it, as if the operator had crashed.
	ns.Apply(framework.Manifest("ValidatingAdmissionPolicy", "name: $NS", `
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], resourceNames: [late]}
      - {apiGroups: ["*"], apiVersions: ["*"], resources: [templateinstances/status], operations: [UPDATE]}
  validations: [{expression: "has(object.status) && !has(object.status.conditions)", message: refused by policy}]`) +
		framework.Manifest("ValidatingAdmissionPolicyBinding", "name: $NS", "spec: {policyName: $NS, validationActions: [Deny]}"))
	framework.Eventually(t, func() error {
		err := framework.Cluster.Client.Create(t.Context(), ns.ConfigMap("late").Stub(), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "refused by policy") {
			return errors.New("the policy is not in force")
		}
		return nil
	})
	publishHooks(ns, framework.Revert, "", framework.ConfigMaps("late")+hookJob(hookMetadata("seed", "post-install", 0, ""), ""))
	app := ns.Instantiate("app", "")
	ns.ConfigMap("web").Await(".data.key", "hello")

	ns.Object("ValidatingAdmissionPolicyBinding", "$NS").Delete()
	app.Reaches(waitingForHook, "post-install hook", "seed")
}

func TestHookJobThatIsMarkedToBeKeptRunsAgain(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", hookJob(`name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/resource-policy: keep}`, ""))
	app, migrate := ns.Instantiate("app", ""), ns.Object("Job", "migrate")
	app.Reaches(waitingForHook, "migrate")
	framework.FinishJob(migrate)
	app.Ready()

	ns.Instantiate("app", framework.Greet("upgraded")).Reaches(waitingForHook, "pre-upgrade hook", "migrate")
	framework.FinishJob(migrate)
	app.Ready()

	app.Remove()
	migrate.AssertOrphaned(app)
}

func TestListMayBeAHook(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", `apiVersion: v1
kind: List
metadata: {`+hookMetadata("list", "pre-install", 0, "")+`}
items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item}}]`)
	assert.Equal(t, []string{"ConfigMap/web"}, framework.ListedResources(ns.Instantiate("app", "").Ready()))
	ns.ConfigMap("item").AssertAlive()
}
