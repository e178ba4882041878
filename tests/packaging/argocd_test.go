package packaging

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

// argoHealth runs the shipped check for an object's kind with no library but Lua's base, which is
// less than Argo CD opens.
func argoHealth(t *testing.T, manifest string) (status, message string) {
	t.Helper()
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &object))
	var patch corev1.ConfigMap
	decode(t, "config/argocd/health.yaml", &patch)

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object))
	require.NoError(t, state.DoString(patch.Data[fmt.Sprintf("resource.customizations.health.%s_%s", v2alpha1.GroupVersion.Group, object["kind"])]))
	health := state.CheckTable(-1)
	return health.RawGetString("status").String(), health.RawGetString("message").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}

func TestArgoHealth(t *testing.T) {
	const instance, set, template, ready = "TemplateInstance", "TemplateInstanceSet", "Template", "Ready=True/Reconciled "
	for _, c := range []struct {
		kind, phase, conditions string
		// want is the status, and the condition whose message comes with it.
		want, from string
	}{
		{instance, "", "", "Progressing", ""},
		{instance, "", "Ready=Unknown/Waiting", "Progressing", "Ready"},
		{instance, "Failed", "Ready=False/ApplyFailed Healthy=True/Healthy", "Degraded", "Ready"},
		{instance, "Ready", ready, "Healthy", "Ready"},
		{instance, "Ready", ready + "Healthy=True/Healthy Synced=True/SyncActive", "Healthy", "Ready"},
		{instance, "Ready", ready + "Healthy=Unknown/Progressing", "Progressing", "Healthy"},
		{instance, "Ready", ready + "Healthy=False/Progressing", "Progressing", "Healthy"},
		{instance, "Ready", ready + "Healthy=False/Degraded", "Degraded", "Healthy"},
		{instance, "Ready", ready + "Healthy=False/Missing", "Degraded", "Healthy"},
		{instance, "Ready", ready + "Healthy=False/Missing Synced=False/Frozen", "Healthy", "Synced"},
		{instance, "Ready", ready + "Healthy=True/Healthy Synced=False/RolloutPending", "Healthy", "Ready"},
		{instance, "Ready", ready + "Synced=False/Suspended", "Suspended", "Synced"},
		{instance, "Ready", ready + "Synced=False/PruneBlocked", "Degraded", "Synced"},
		{set, "", "", "Progressing", ""},
		{set, "", "Ready=Unknown/Progressing Healthy=False/Missing", "Progressing", "Ready"},
		{set, "", "Ready=Unknown/Paused RolledOut=False/Paused", "Suspended", "Ready"},
		{set, "", "Ready=False/TemplateNotFound RolledOut=False/Paused", "Degraded", "Ready"},
		{set, "", "Ready=False/PruneBlocked Healthy=True/Healthy", "Degraded", "Ready"},
		{set, "", ready + "Healthy=False/Progressing", "Progressing", "Healthy"},
		{set, "", ready + "Healthy=False/Degraded", "Degraded", "Healthy"},
		{set, "", ready + "Healthy=False/Missing", "Degraded", "Healthy"},
		{set, "", ready + "Healthy=True/Healthy", "Healthy", "Ready"},
		{template, "", "", "Progressing", ""},
		{template, "Valid", "Valid=True/ValidationSucceeded EnforcementActive=False/WebhooksDisabled", "Healthy", ""},
		{template, "Invalid", "DryRunRendered=False/RenderFailed Valid=False/ValidationFailed", "Degraded", "Valid"},
		{template, "Error", "SourceAccessible=False/RepositoryUnreachable", "Degraded", "SourceAccessible"},
		{template, "Valid", "RolledOut=False/Progressing", "Progressing", "RolledOut"},
		{template, "Valid", "RolledOut=False/Halted", "Degraded", "RolledOut"},
		{template, "Valid", "RolledOut=False/Paused", "Suspended", "RolledOut"},
		{template, "Valid", "RolledOut=True/Complete", "Healthy", ""},
		{template, "Valid", "APIPublished=Unknown/Waiting", "Progressing", "APIPublished"},
		{template, "Valid", "APIPublished=False/AccessDenied RolledOut=False/Progressing", "Degraded", "APIPublished"},
		{template, "Valid", "APIPublished=True/ObjectsWouldFail", "Healthy", ""},
	} {
		var conditions []map[string]string
		for _, condition := range strings.Fields(c.conditions) {
			name, rest, _ := strings.Cut(condition, "=")
			status, reason, _ := strings.Cut(rest, "/")
			conditions = append(conditions, map[string]string{"type": name, "status": status, "reason": reason, "message": "from " + name})
		}
		list, err := json.Marshal(conditions)
		require.NoError(t, err)
		at := func(generation int) string {
			return fmt.Sprintf("{kind: %s, metadata: {generation: %d}, status: {observedGeneration: 2, phase: %q, conditions: %s}}",
				c.kind, generation, c.phase, list)
		}

		status, message := argoHealth(t, at(2))
		assert.Equal(t, c.want, status, "%s %s", c.kind, c.conditions)
		if c.from != "" {
			assert.Equal(t, "from "+c.from, message, "%s %s", c.kind, c.conditions)
		}
		status, _ = argoHealth(t, at(3))
		assert.Equal(t, "Progressing", status, "the status is of an older generation")
	}
}

func TestArgoShowsTheHaltOfAnEarlierVersion(t *testing.T) {
	const template = `{kind: Template, metadata: {generation: 1}, status: {observedGeneration: 1, phase: Valid,
  conditions: [{type: RolledOut, status: "True", reason: Complete}], versions: [{version: "1", reason: %s, message: app broke}, {version: "2"}]}}`
	status, message := argoHealth(t, fmt.Sprintf(template, v2alpha1.ReasonHalted))
	assert.Equal(t, []string{"Degraded", "Version 1: app broke"}, []string{status, message})
	status, _ = argoHealth(t, fmt.Sprintf(template, v2alpha1.ReasonProgressing))
	assert.Equal(t, "Healthy", status)
}

func TestArgoWaitsForTheFirstStatus(t *testing.T) {
	for _, kind := range []string{"Template", "TemplateInstance", "TemplateInstanceSet"} {
		status, _ := argoHealth(t, "{kind: "+kind+", metadata: {generation: 1}}")
		assert.Equal(t, "Progressing", status, kind)
	}
}

func (in *installation) argoReadsLiveStatus(t *testing.T) {
	awaitHealth := func(object, want, about string) {
		framework.Eventually(t, func() error {
			status, message := argoHealth(t, in.Kubectl(t, "get -n argo -o yaml "+object))
			if status != want || !strings.Contains(message, about) {
				return fmt.Errorf("%s is %s with %q, not %s with %q", object, status, message, want, about)
			}
			return nil
		})
	}
	in.tryExamples(t, "argo")
	awaitHealth("tpl/greeting", "Healthy", "valid")
	awaitHealth("ti/welcome", "Healthy", "applied")
	in.pointExampleSetAt(t, "argo")
	awaitHealth("tis/notice", "Healthy", "each is Ready")
	in.Kubectl(t, `patch tis notice -n argo --type=merge -p {"spec":{"parameters":[{"name":"message","value":[]}]}}`)
	awaitHealth("tis/notice", "Degraded", "failed in 1 namespace (argo)")
	in.Kubectl(t, `patch tpl greeting -n argo --type=merge -p {"spec":{"sync":{"mode":"off"}}}`)
	awaitHealth("ti/welcome", "Healthy", "sync.mode is off")
	in.Kubectl(t, `patch ti welcome -n argo --type=merge -p {"spec":{"templateRef":{"name":"absent"}}}`)
	awaitHealth("ti/welcome", "Degraded", "argo/absent does not exist")
}
