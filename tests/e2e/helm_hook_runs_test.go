package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestGoingBackToEarlierValuesRunsEveryHookAgain(t *testing.T) {
	ns := parallel(t)
	ns.publishHooks(revert, "", hookJob(hookMetadata("migrate", "pre-upgrade", 0, ""), "")+hookJob(hookMetadata("verify", "post-upgrade", 0, ""), ""))
	app, migrate, verify := ns.instantiate("app", ""), ns.object("Job", "migrate"), ns.object("Job", "verify")
	app.ready()
	upgrade := func() {
		t.Helper()
		ns.instantiate("app", greet("good")).reaches(waitingForHook, "migrate")
		finishJob(migrate)
		app.reaches(waitingForHook, "verify")
		finishJob(verify)
		app.ready()
	}
	upgrade()
	first := verify.uid()

	// This run never gets to the second hook, whose Job is still that of the values to come.
	ns.instantiate("app", greet("bad")).reaches(waitingForHook, "migrate")
	failHookJob(migrate)
	app.reaches("Applied=False/HookFailed")

	upgrade()
	assert.NotEqual(t, first, verify.uid())
}

func TestPostInstallHookRunsAfterAnInterruptedInstall(t *testing.T) {
	ns := parallel(t)
	// The first passes apply one object of two, and cannot report it, as if the operator had crashed.
	ns.apply(manifest("ValidatingAdmissionPolicy", "name: $NS", `
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], resourceNames: [late]}
      - {apiGroups: ["*"], apiVersions: ["*"], resources: [templateinstances/status], operations: [UPDATE]}
  validations: [{expression: "has(object.status) && !has(object.status.conditions)", message: refused by policy}]`) +
		manifest("ValidatingAdmissionPolicyBinding", "name: $NS", "spec: {policyName: $NS, validationActions: [Deny]}"))
	eventually(t, func() error {
		err := cluster.Client.Create(t.Context(), ns.configMap("late").stub(), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "refused by policy") {
			return errors.New("the policy is not in force")
		}
		return nil
	})
	ns.publishHooks(revert, "", configMaps("late")+hookJob(hookMetadata("seed", "post-install", 0, ""), ""))
	app := ns.instantiate("app", "")
	ns.configMap("web").await(".data.key", "hello")

	ns.object("ValidatingAdmissionPolicyBinding", "$NS").delete()
	app.reaches(waitingForHook, "post-install hook", "seed")
}

func TestHookJobThatIsMarkedToBeKeptRunsAgain(t *testing.T) {
	ns := parallel(t)
	ns.publishHooks(revert, "", hookJob(`name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/resource-policy: keep}`, ""))
	app, migrate := ns.instantiate("app", ""), ns.object("Job", "migrate")
	app.reaches(waitingForHook, "migrate")
	finishJob(migrate)
	app.ready()

	ns.instantiate("app", greet("upgraded")).reaches(waitingForHook, "pre-upgrade hook", "migrate")
	finishJob(migrate)
	app.ready()

	app.remove()
	migrate.assertReleased(app)
}

func TestListMayBeAHook(t *testing.T) {
	ns := parallel(t)
	ns.publishHooks(revert, "", `apiVersion: v1
kind: List
metadata: {`+hookMetadata("list", "pre-install", 0, "")+`}
items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item}}]`)
	assert.Equal(t, []string{"ConfigMap/web"}, listedResources(ns.instantiate("app", "").ready()))
	ns.configMap("item").assertAlive()
}
