package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

// logFields returns one field of each line, which must be JSON and name the instance "app".
func logFields(ns *framework.Namespace, lines []string, field string) []string {
	ns.T.Helper()
	var values []string
	for _, line := range lines {
		var fields map[string]any
		require.NoError(ns.T, json.Unmarshal([]byte(line), &fields), line)
		assert.Equal(ns.T, []any{ns.Name, "app"}, []any{fields["namespace"], fields["name"]}, line)
		if value, ok := fields[field].(string); ok {
			values = append(values, value)
		}
	}
	return values
}

const instanceLines = `"controller":"templateinstance"`

func TestEachChangeOfStateRepairAndPruneIsLogged(t *testing.T) {
	ns := framework.Parallel(t)
	logged := func(message string) func() []string {
		return ns.RecordLog(instanceLines, `"namespace":"$NS"`, `"msg":"`+message+`"`)
	}
	states, repairs, prunes, teardowns := logged("State changed"), logged("Repaired an object"), logged("Pruned an object"), logged("Tore down the instance's objects")
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("a", "b", "c"))
	ns.ConfigMap("a").Patch("data: {key: drifted}")
	ns.ConfigMap("a").Await(".data.key", "rendered")
	ns.Publish(framework.Revert, `{{ fail "broken" }}`)
	app.Reaches("Ready=False/TemplateExecutionFailed")
	ns.Publish(framework.Revert, framework.ConfigMaps("a"))
	app.Ready()
	app.Remove()
	ns.Settle()

	assert.Equal(t, []string{"True/Reconciled", "False/TemplateExecutionFailed", "True/Reconciled"}, logFields(ns, states(), "Ready"))
	assert.Contains(t, strings.Join(logFields(ns, states(), "message"), "\n"), "broken")
	assert.Equal(t, []string{ns.Expand("ConfigMap $NS/a")}, logFields(ns, repairs(), "object"))
	assert.ElementsMatch(t, []string{ns.Expand("ConfigMap $NS/b"), ns.Expand("ConfigMap $NS/c")}, logFields(ns, prunes(), "object"))
	assert.Len(t, logFields(ns, teardowns(), "msg"), 1)
}

func TestNoLineOfALargePruneIsDropped(t *testing.T) {
	ns := framework.Parallel(t)
	prunes := ns.RecordLog(`"namespace":"$NS"`, "Pruned an object")
	app := ns.Deploy(framework.Revert, "{{ range until 120 }}\n"+framework.ConfigMap("'c-{{ . }}'", "x")+"{{ end }}")
	ns.Publish(framework.Revert, framework.ConfigMaps("kept"))
	app.Ready()
	assert.Len(t, prunes(), 120)
}

func TestTheDebugLogSaysWhyAndWhatForAndShowsNoSecret(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		const secret, rotated = "hunter2-hunter2", "swordfish-swordfish"
		ns.TerminateManager()
		ns.StartManager("--zap-log-level=debug")
		// A reconcile names only one of the lists that it waits for. With ConfigMaps already watched, that is the one of Jobs.
		ns.PublishAs("other", framework.Revert, framework.ConfigMaps("other"))
		ns.Apply(instanceWith("name: other", "templateRef: {name: other}"))
		ns.Instance("other").Ready()
		all, reconciles := ns.RecordLog(), ns.RecordLog(instanceLines, `"namespace":"$NS"`, `"msg":"Reconciled"`)
		downloads := ns.RecordLog(`"controller":"template"`, `"waitingFor":"the download of chart web"`, "$NS")

		publishHooks(ns, framework.Revert, "", hookJob(hookMetadata("migrate", "pre-install", 0, ""), ""))
		ns.Template("app").Reaches("Valid=True/ValidationSucceeded")
		assert.NotEmpty(ns.T, downloads())
		app := ns.Instantiate("app", "")
		app.Reaches(waitingForHook, "migrate")
		framework.FinishJob(ns.Object("Job", "migrate"))
		app.Ready()

		ns.Apply(framework.SecretWithKey("login", secret))
		named := framework.ConfigMap("'{{ .parameters.text }}'", "x")
		ns.Publish(framework.Revert+takesText, named)
		ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("text", "login"))).Ready()
		ns.ConfigMap(secret).Patch("data: {key: drifted}")
		ns.ConfigMap(secret).Await(".data.key", "x")
		ns.Apply(framework.SecretWithKey("login", rotated))
		ns.ConfigMap(secret).AwaitGone()
		ns.Publish(framework.Revert+takesText, "{{ fail .parameters.text }}")
		app.Reaches("Ready=False/TemplateExecutionFailed")
		ns.Publish(framework.Revert+takesText, framework.ConfigMaps("web"))
		app.Ready()
		ns.Settle()

		assert.Subset(ns.T, logFields(ns, reconciles(), "trigger"), []string{"the instance changed", "its Template changed", "one of its objects changed"})
		assert.Subset(ns.T, logFields(ns, reconciles(), "waitingFor"), []string{
			"the first list of jobs.batch", ns.Expand("waiting for pre-install hook Job $NS/migrate to finish"),
		})
		log := strings.Join(all(), "\n")
		assert.Contains(ns.T, log, ns.Expand(`"object":"ConfigMap $NS/[redacted]"`))
		for _, value := range []string{secret, rotated} {
			assert.NotContains(ns.T, log, value)
			assert.NotContains(ns.T, log, framework.Base64(value))
		}
	})
}

const internalErrors = `controller_runtime_reconcile_errors_total{controller="templateinstance"}`

// refuseUpdates has a policy refuse updates of a resource in the namespace, and returns the policy's binding.
// It waits until probe, which must be a dry run of such an update, is refused.
func refuseUpdates(ns *framework.Namespace, resource string, probe func() error) framework.Object {
	ns.T.Helper()
	ns.Apply(framework.Manifest("ValidatingAdmissionPolicy", "name: $NS", `
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], resources: [`+resource+`], operations: [UPDATE]}]
  validations: [{expression: "false", message: refused by policy}]`) +
		framework.Manifest("ValidatingAdmissionPolicyBinding", "name: $NS", "spec: {policyName: $NS, validationActions: [Deny]}"))
	ns.AwaitError("refused by policy", probe)
	return ns.Object("ValidatingAdmissionPolicyBinding", "$NS")
}

func TestAnInternalErrorIsCountedAndRetried(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	binding := refuseUpdates(ns, "templateinstances/status", func() error {
		return framework.Cluster.Client.Status().Patch(t.Context(), app.Stub(), app.RawPatch(types.MergePatchType, "status: {renderedCount: 7}"), client.DryRunAll)
	})

	errorLines := ns.RecordLog(`"namespace":"$NS"`, `"level":"error"`, "refused by policy")
	ns.AwaitMetricGrowth(map[string]float64{internalErrors: 2}, func() {
		ns.Publish(framework.Revert, framework.ConfigMap("web", "edited"))
	})
	// The errors of other tests' instances count too, so only the log shows that this one was tried again.
	framework.Eventually(t, func() error {
		if tries := len(errorLines()); tries < 2 {
			return fmt.Errorf("the error is logged %d times, and not yet for a retry", tries)
		}
		return nil
	})
	binding.Delete()
	app.Ready()
}

func TestAnInternalErrorOfASuspendedInstanceIsCounted(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.StrictMode, framework.ConfigMaps("web"))
	app, web := ns.Instantiate("app", "suspend: true"), ns.ConfigMap("web")
	app.Ready()
	refuseUpdates(ns, "configmaps", func() error {
		return framework.Cluster.Client.Patch(t.Context(), web.Stub(), web.RawPatch(types.MergePatchType, "data: {key: edited}"), client.DryRunAll)
	})

	errorLines := ns.RecordLog(`"namespace":"$NS"`, `"msg":"Reconciler error"`, "refused by policy")
	// Suspension starts when strict mode ends, and even a suspended instance takes the strict mark off its objects.
	ns.AwaitMetricGrowth(map[string]float64{internalErrors: 1}, func() {
		ns.Publish(framework.Revert, framework.ConfigMaps("web"))
		app.Reaches("Synced=False/Suspended")
	})
	ns.Settle()
	assert.NotEmpty(t, errorLines())
}
