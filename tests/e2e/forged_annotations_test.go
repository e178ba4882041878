package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/tests/framework"
)

const forgedKinds = "/v1/Node,coordination.k8s.io/v1/Lease,policy/v1/PodDisruptionBudget"

func annotatedInstance(name, kinds, spec string) string {
	return framework.Manifest("TemplateInstance", fmt.Sprintf("name: %s, annotations: {$P/tracked-gvks: %q}", name, kinds),
		"spec: {templateRef: {name: app}, "+spec+"}")
}

// objectWithForgedMarks returns one that claims to have been restored along with an instance.
func objectWithForgedMarks(kind, group, name, instance string) string {
	return framework.Manifest(kind, fmt.Sprintf(`name: %[3]s,
  labels: {$P/instance-uid: original, $P/instance-name: %[4]s, $P/instance-namespace: $NS},
  annotations: {$P/instance-ref: $NS/%[4]s, $P/object: %[2]s/%[1]s/$NS/%[3]s}`, kind, group, name, instance), "")
}

func TestAnnotatedKindsReachNeitherStatusNorTheStrictWebhook(t *testing.T) {
	ns := framework.Parallel(t)
	tenant := ns.Editor("$NS-tenant")
	ns.Deploy(framework.StrictMode, framework.SettingsFleet("rendered"))
	require.NoError(t, tenant.Apply(annotatedInstance("app", forgedKinds, "")+
		annotatedInstance("new", forgedKinds, "")+
		annotatedInstance("failing", forgedKinds, "parameters: [{name: unknown, value: x}]")))

	assert.Empty(t, ns.Instance("failing").Reaches("Ready=False/InvalidParameter").TrackedGVKs)
	for _, name := range []string{"app", "new"} {
		ns.Instance(name).Await(framework.Annotation("tracked-gvks"), "/v1/ConfigMap")
		assert.Equal(t, []string{"/v1/ConfigMap"}, ns.Instance(name).Ready().TrackedGVKs, name)
	}
	ns.Settle()
	assert.NotRegexp(t, "nodes|leases", strictConfiguration(ns).Field(".webhooks[*].rules[*].resources"))

	ns.Instance("failing").Remove()
}

func TestAnAnnotatedKindIsStillCheckedForTheOperatorsRights(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets", "get", "list", "watch", "create", "patch")
	ns.Publish(framework.Revert, framework.Manifest("Widget", "name: web", ""))
	ns.Apply(objectWithForgedMarks("Widget", framework.WidgetGroup, "decoy", "app"))
	tenant, kind := ns.Editor("$NS-tenant"), framework.WidgetGroup+"/v1/Widget"
	require.NoError(t, tenant.Apply(annotatedInstance("app", kind, "suspend: true")))
	app := ns.Instance("app")
	app.Await(`.status.conditions[?(@.type=="Synced")].reason`, "Suspended")

	require.NoError(t, tenant.Apply(annotatedInstance("app", kind, "suspend: false")))
	app.Await(".status.phase", "Failed")
	assert.Contains(t, app.Field(`.status.conditions[?(@.type=="Applied")].message`), "forbidden to delete")
	app.AssertField(".status.trackedGVKs", "")
	ns.Object("Widget", "web").AssertAbsent()
}

func TestForgedFrozenMarkMakesNothingReady(t *testing.T) {
	ns := framework.Parallel(t)
	tenant := ns.Editor("$NS-tenant")
	ns.Publish(framework.Frozen+"parameters: [{name: key, required: true}]",
		framework.Manifest("ConfigMap", "name: '{{ .instance.name }}'", "data: {'{{ .parameters.key }}': rendered}")+
			framework.ConfigMaps("'{{ .instance.name }}-more'"))
	const valid = "parameters: [{name: key, value: key}]"
	genuine := ns.Instantiate("genuine", valid)
	genuine.Reaches("Synced=False/Frozen")
	forge := func(instance framework.Instance, mark string) {
		t.Helper()
		patch := fmt.Sprintf("metadata: {annotations: {$P/tracked-gvks: /v1/ConfigMap, $P/frozen: %q}}", mark)
		require.NoError(t, tenant.Client.Patch(t.Context(), instance.Stub(), instance.RawPatch("application/merge-patch+json", patch)))
	}
	invented := func(instance framework.Instance) string {
		return fmt.Sprintf(`{"since": "2025-01-01T00:00:00Z", "uids": ["original", %q]}`, instance.UID())
	}

	failing := map[string]string{"bare": "", "decoyed": "", "copied": "", "partial": "parameters: [{name: key, value: 'not a key!'}]"}
	for name, spec := range failing {
		ns.Instantiate(name, spec).Await(".status.phase", "Failed")
	}
	require.NoError(t, tenant.Apply(objectWithForgedMarks("ConfigMap", "", "decoy", "decoyed")+
		objectWithForgedMarks("ConfigMap", "", "copied", "copied")+objectWithForgedMarks("ConfigMap", "", "lookalike", "lookalike")))
	for _, name := range []string{"bare", "decoyed", "partial"} {
		forge(ns.Instance(name), invented(ns.Instance(name)))
	}
	forge(ns.Instance("copied"), genuine.Field(framework.Annotation("frozen")))
	ns.Settle()
	for name := range failing {
		ns.Instance(name).AssertField(".status.phase", "Failed")
		ns.Instance(name).AssertField(".status.firstAppliedAt", "")
	}

	// Once it can, it applies its objects like any new instance.
	for _, name := range []string{"bare", "decoyed"} {
		ns.Instantiate(name, valid).Reaches("Synced=False/Frozen")
		ns.ConfigMap(name).AssertField(".data.key", "rendered")
	}
	ns.ConfigMap("decoy").AssertAlive()

	// An object of a rendered name may be from an older backup, so it is kept. The rest is not taken on trust.
	lookalike := ns.Instantiate("lookalike", "")
	lookalike.Await(".status.phase", "Failed")
	forge(lookalike, invented(lookalike))
	ns.Instantiate("lookalike", valid).Reaches("Healthy=False/Missing", "lookalike-more")
}

// editFrozenMark sets fields of a saved instance's mark.
func editFrozenMark(t *testing.T, saved *unstructured.Unstructured, fields map[string]any) {
	t.Helper()
	annotations, mark := saved.GetAnnotations(), map[string]any{}
	require.NoError(t, json.Unmarshal([]byte(annotations[framework.Prefix+"frozen"]), &mark))
	maps.Copy(mark, fields)
	text, err := json.Marshal(mark)
	require.NoError(t, err)
	annotations[framework.Prefix+"frozen"] = string(text)
	saved.SetAnnotations(annotations)
}

func TestFrozenInstanceIsRestoredWhateverBecameOfItsTemplate(t *testing.T) {
	t.Parallel()
	const spec = framework.Frozen + framework.GreetingParameter
	body := framework.ConfigMap("web", "'{{ .parameters.greeting }}'") +
		framework.Manifest("Secret", "name: login", "stringData: {key: 'admin:{{ randAlphaNum 24 }}'}")
	// The first release signed nothing.
	unsigned, ofAnotherKey := map[string]any{"signature": nil}, map[string]any{"signature": "other", "inputs": "other"}
	for name, c := range map[string]struct {
		mark       map[string]any
		template   string
		sourceGone bool
	}{
		"signed, and the Template is broken":  {template: `{{ fail "broken" }}`},
		"unsigned, and its source is gone":    {mark: unsigned, template: body, sourceGone: true},
		"unsigned, and the Template is newer": {mark: unsigned, template: framework.ConfigMaps("web", "added")},
		"the operator's Secrets are lost":     {mark: ofAnotherKey, template: body},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(framework.ConfigMap("source", "hello"))
			ns.Publish(spec, body)
			app := ns.Instantiate("app", framework.Sourced(framework.FromConfigMapKey("greeting", "source")))
			frozenAt := app.Reaches("Synced=False/Frozen").FirstAppliedAt
			ns.ConfigMap("web").Patch("data: {key: edited}")
			login := ns.Object("Secret", "login")
			web, savedLogin, password, saved := ns.ConfigMap("web").Get(), login.Get(), login.Field(".data.key"), app.Get()
			app.Remove()
			editFrozenMark(t, saved, c.mark)
			if c.sourceGone {
				ns.ConfigMap("source").Remove()
			}
			ns.Publish(spec, c.template)

			ns.Restore(web, "web")
			ns.Restore(savedLogin, "login")
			ns.Settle()
			ns.Restore(saved, "app")
			status := app.Reaches("Synced=False/Frozen")
			assert.EqualValues(t, "Ready", status.Phase)
			assert.Equal(t, frozenAt, status.FirstAppliedAt)
			assert.Equal(t, []string{"/v1/ConfigMap", "/v1/Secret"}, status.TrackedGVKs)
			login.AssertField(".data.key", password)
			ns.ConfigMap("web").AssertField(".data.key", "edited")
			ns.ConfigMap("added").AssertAbsent()
		})
	}
}
