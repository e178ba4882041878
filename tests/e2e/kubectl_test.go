package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

const servesHere = "targetNamespaces: {explicit: {allow: {literal: [$NS]}}}\n"

func instanceOf(name, templateRef, spec string) string {
	return framework.Manifest("TemplateInstance", "name: "+name, "spec:\n"+framework.Indent("templateRef: {"+templateRef+"}\n"+spec))
}

// awaitTable waits until what kubectl get prints matches a pattern, in which a space stands for any number of them.
func awaitTable(ns *framework.Namespace, args, pattern string) {
	ns.T.Helper()
	want := regexp.MustCompile(strings.ReplaceAll(pattern, " ", " +"))
	framework.Eventually(ns.T, func() error {
		if table := ns.Kubectl(strings.Fields("get " + args)...); !want.MatchString(table) {
			return fmt.Errorf("kubectl get %s does not match %s:\n%s", args, want, table)
		}
		return nil
	})
}

func TestKubectlGetShowsTrouble(t *testing.T) {
	ns := framework.Parallel(t)
	const text = "parameters: [{name: text, value: first}]\n"
	ns.PublishAs("once", text, framework.SettingsFleet("{{ .parameters.text }}"))
	ns.PublishAs("limited", halfAtMost, framework.ConfigMaps("a", "b", "c"))
	ns.PublishAs("staged", framework.Staged("paused: true")+"version: v1", framework.SettingsFleet("first"))
	ns.Apply(instanceOf("quiet", "name: once", "") + instanceOf("edited", "name: once", "") +
		instanceOf("blocked", "name: limited", "") + instanceOf("held", "name: staged", ""))
	for _, name := range []string{"quiet", "edited", "blocked", "held"} {
		ns.Instance(name).Ready()
	}
	ns.Template("staged").AwaitCounts(framework.AllHealthy(1))

	ns.Instance("edited").Patch("spec: {parameters: [{name: text, value: second}]}")
	ns.PublishAs("limited", halfAtMost, framework.ConfigMaps("a"))
	ns.PublishAs("staged", framework.Staged("paused: true")+"version: v2", framework.SettingsFleet("second"))
	awaitTable(ns, "ti", `NAME PHASE TEMPLATE REASON HEALTHY SYNCED VERSION AGE
blocked Ready limited Reconciled True PruneBlocked \w+
edited Ready once Reconciled True ChangesWaiting \w+
held Ready staged Reconciled True RolloutPending v1 \w+
quiet Ready once Reconciled True Frozen \w+
`)
	ns.Instance("held").Patch("spec: {templateRef: {version: v1}}")
	awaitTable(ns, "tpl staged", `NAME PHASE REASON INSTANCES UPDATED READY HEALTHY FAILED ROLLOUT VERSION PINNED AGE
staged Valid ValidationSucceeded 1 .* v2 1 \w+
`)
	assert.Subset(t, framework.Summaries(ns.Instance("edited").Ready().Conditions), []string{"Synced=False/Frozen", "ChangesWaiting=True/ChangesWaiting"})
	assert.NotContains(t, ns.Instance("quiet").Field(".status"), "ChangesWaiting", "an upgrade would write to it")

	ns.Instance("edited").Patch("spec: {suspend: true}")
	awaitTable(ns, "ti edited", "True Suspended ")
	ns.Instance("edited").Patch("spec: {suspend: false, parameters: null}")
	awaitTable(ns, "ti edited", "True Frozen ")

	ns.Apply(instanceOf("lost", "name: once, namespace: nowhere, version: v1", ""))
	for args, want := range map[string]string{
		"ti --field-selector=spec.templateRef.name=once,status.phase=Ready":                  "edited,quiet",
		"ti --field-selector=spec.templateRef.namespace=nowhere,spec.templateRef.version=v1": "lost",
		"ti --field-selector=status.revision.version=v1":                                     "held",
		"ti --field-selector=status.phase=Failed":                                            "lost",
		"tpl --field-selector=status.phase=Valid":                                            "limited,once,staged",
		"tis --field-selector=spec.templateRef.name=once":                                    "",
	} {
		awaitTable(ns, args+" -o jsonpath={.items[*].metadata.name}", "^"+strings.ReplaceAll(want, ",", " ")+"$")
	}
}

// awaitWatchCache waits until the API server's own cache has an object as it is now. The server tries an edit on its
// cached copy first, and keeps the warnings of that try even if the copy was stale.
func awaitWatchCache(o framework.Object) {
	o.NS.T.Helper()
	notOlder := &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: o.Version()}}
	framework.Eventually(o.NS.T, func() error {
		return framework.Cluster.Client.Get(o.NS.T.Context(), client.ObjectKeyFromObject(o.Stub()), o.Stub(), notOlder)
	})
}

func TestApplyWarnsOfAnEditWithNoEffect(t *testing.T) {
	ns := framework.Parallel(t)
	const text, edited = "parameters: [{name: text, value: first}]\n", "parameters: [{name: text, value: second}]"
	const frozen, strict = "this edit has no effect", "spec.suspend has no effect"
	tenant, body := ns.Editor("$NS-tenant"), framework.SettingsFleet("{{ .parameters.text }}")
	for name, mode := range map[string]string{"once": framework.Frozen, "follows": framework.Revert, "guarded": framework.StrictMode} {
		ns.PublishAs(name, mode+text, body).Reaches("Valid=True/ValidationSucceeded")
	}
	ns.PublishAs("versioned", text+"version: v1", body).Await(".status.versions[*].version", "v1")
	ns.PublishAs("versioned", text+"version: v2", framework.SettingsFleet("other")).Await(".status.versions[*].version", "v1 v2")
	require.NoError(t, tenant.Apply(instanceOf("app", "name: once", "")+instanceOf("unapplied", "name: once", "suspend: true")))
	assert.Empty(t, *tenant.Warnings, "a new instance is applied")
	ns.Instance("app").Reaches("Synced=False/Frozen")
	ns.Apply(instanceOf("pinned", "name: versioned, version: v1", ""))
	ns.Instance("pinned").Reaches("Synced=False/Frozen")

	for _, c := range []struct{ reason, manifest, want string }{
		{"a suspend is no edit of the objects", instanceOf("app", "name: once", "suspend: true"), ""},
		{"a parameter of a frozen instance", instanceOf("app", "name: once", edited), frozen},
		{"the same Template, spelt otherwise", instanceOf("app", "name: once, namespace: $NS", edited), ""},
		{"an annotation", strings.Replace(instanceOf("app", "name: once, namespace: $NS", edited), "app", "app, annotations: {a: b}", 1), ""},
		{"a return to what was applied", instanceOf("app", "name: once", ""), ""},
		{"an instance that has yet to freeze", instanceOf("unapplied", "name: once", edited), ""},
		{"a move to a Template that applies edits", instanceOf("app", "name: follows", edited), ""},
		{"a suspend under revert", instanceOf("app", "name: follows", "suspend: true"), ""},
		{"a new instance that is suspended under strict", instanceOf("strict", "name: guarded", "suspend: true"), strict},
		{"an edit under strict", instanceOf("strict", "name: guarded", edited), ""},
		{"a suspend under strict", instanceOf("strict", "name: guarded", "suspend: true"), strict},
		{"another version for a frozen instance", instanceOf("pinned", "name: versioned, version: v2", ""), frozen},
		{"a return to the version that was applied", instanceOf("pinned", "name: versioned, version: v1", ""), ""},
	} {
		awaitWatchCache(ns.Instance("app").Object)
		require.NoError(t, tenant.Apply(c.manifest), c.reason)
		if c.want == "" {
			assert.Empty(t, *tenant.Warnings, c.reason)
		} else if assert.Len(t, *tenant.Warnings, 1, c.reason) {
			assert.Contains(t, (*tenant.Warnings)[0], c.want, c.reason)
		}
	}
}

func TestAWrongReferenceSuggestsOnlyNamesakesThatServe(t *testing.T) {
	ns := framework.Parallel(t)
	// The name is this test's own, since others publish "app" to every namespace.
	publish := func(home, spec string) framework.Template {
		tpl := ns.Sibling(home).PublishAs(ns.Name, spec, framework.ConfigMaps("web"))
		tpl.Reaches("Valid=True/ValidationSucceeded")
		return tpl
	}
	publish("private", framework.StrictMode)
	publish("sets", servesHere+"instantiableBy: Sets")
	publish("kind", servesHere+framework.WebAppAPI+"instantiableBy: Kind")
	second := publish("b", servesHere)
	suggests := func(instance framework.Instance, failure, end string) {
		t.Helper()
		framework.Eventually(t, func() error {
			if message := framework.Message(instance.Reaches(failure).Conditions, "Ready"); !strings.HasSuffix(message, ns.Expand(end)) {
				return fmt.Errorf("%q does not end in %q", message, end)
			}
			return nil
		})
	}

	// The webhook suggests nothing until the manager's cache has the namespace, which a ready instance proves.
	ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	tenant := ns.Editor("$NS-tenant")
	for name, ref := range map[string]string{"missing": "name: $NS", "refused": "name: $NS, namespace: $NS-private"} {
		require.NoError(t, tenant.Apply(instanceOf(name, ref, "suspend: true")))
		require.Len(t, *tenant.Warnings, 2, "the fault and the suggestion, and nothing on the mode of a private Template")
		assert.Regexp(t, ns.Expand("set spec.templateRef.namespace to $NS-b$"), (*tenant.Warnings)[1])
	}
	missing := ns.Instance("missing")
	suggests(missing, "Ready=False/TemplateNotFound", "set spec.templateRef.namespace to $NS-b")
	suggests(ns.Instance("refused"), "Ready=False/NamespaceNotPermitted", "set spec.templateRef.namespace to $NS-b")

	first := publish("a", servesHere)
	suggests(missing, "Ready=False/TemplateNotFound", "to $NS-a or $NS-b")
	first.Patch("spec: {targetNamespaces: null}")
	second.Delete()
	suggests(missing, "Ready=False/TemplateNotFound", "correct spec.templateRef")
}
