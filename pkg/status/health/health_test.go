package health

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// live returns generation 2 of an object. rest is the inside of a YAML flow map.
func live(t *testing.T, apiVersion, kind, metadata, rest string) *object.Live {
	t.Helper()
	u := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x, generation: 2, %s}, %s}", apiVersion, kind, metadata, rest)
	require.NoError(t, yaml.Unmarshal([]byte(text), u))
	u.SetUID(types.UID(kind))
	return object.Snapshot(u)
}

func TestHealthOfOneObject(t *testing.T) {
	const (
		ours      = "templates.v2.stakater.com/v2alpha1"
		rolledOut = `replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]`
		ready     = `observedGeneration: 2, conditions: [{type: Ready, status: "True"}, `
	)
	for _, c := range []struct{ why, apiVersion, kind, status, reason, message string }{
		{"a kind without status is fine", "v1", "ConfigMap", "", "Healthy", "every object"},
		{"a finished rollout", "apps/v1", "Deployment", "observedGeneration: 2, " + rolledOut, "Healthy", ""},
		{"a rollout that has not begun", "apps/v1", "Deployment", "observedGeneration: 1, " + rolledOut, "Progressing", "Deployment x: its replicas"},
		{"a rollout that has given up", "apps/v1", "Deployment", "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]", "Degraded", "deadline"},
		{"an unbound claim", "v1", "PersistentVolumeClaim", "phase: Pending", "Progressing", "not Bound"},
		{"a failed Job", "batch/v1", "Job", `conditions: [{type: Failed, status: "True"}]`, "Degraded", "Job Failed"},
		{"a failed Pod", "v1", "Pod", "phase: Failed", "Degraded", "has failed"},
		{"a custom resource that is not ready", "x.io/v1", "DB", `conditions: [{type: Ready, status: "False", message: no disk}]`, "Progressing", "no disk"},
		{"one that was ready before its edit", "x.io/v1", "DB", `conditions: [{type: Ready, status: "True", observedGeneration: 1}]`, "Progressing", "earlier generation"},
		{"one that is stalled", "x.io/v1", "DB", `conditions: [{type: Stalled, status: "True", message: quota}]`, "Degraded", "quota"},
		{"one with a strange status", "x.io/v1", "DB", "conditions: text", "Progressing", "cannot be read"},
		{"a new child instance", ours, "TemplateInstance", "", "Progressing", "not been reconciled"},
		{"a healthy child", ours, "TemplateInstance", ready + `{type: Healthy, status: "True"}]`, "Healthy", ""},
		{"a child's reason carries over", ours, "TemplateInstance", ready + `{type: Healthy, status: "False", reason: Missing, message: gone}]`, "Missing", "gone"},
		{"a child of unknown health", ours, "TemplateInstance", ready + "]", "Progressing", "not known"},
		{"a failed child", ours, "TemplateInstance", `observedGeneration: 2, conditions: [{type: Ready, status: "False", message: typo}]`, "Degraded", "typo"},
	} {
		got := new(Cache).Assess(Objects{Live: []*object.Live{live(t, c.apiVersion, c.kind, "", "status: {"+c.status+"}")}})
		assert.Equal(t, c.reason, got.Reason, c.why)
		assert.Equal(t, c.reason == "Healthy", got.Status == "True", c.why)
		assert.Contains(t, got.Message, c.message, c.why)
	}
}

func TestWorstComesFirst(t *testing.T) {
	objects := Objects{
		Live:   []*object.Live{live(t, "v1", "ConfigMap", `deletionTimestamp: "2020-01-01T00:00:00Z"`, ""), live(t, "v1", "Pod", "", "status: {phase: Failed}")},
		Absent: []object.ID{{Kind: "Secret", Name: "x"}},
		Behind: true,
	}
	assert.Equal(t, Summary{Status: "False", Reason: "Degraded",
		Message: "Pod x: has failed; Secret x: does not exist, or is not the instance's; ConfigMap x: is being deleted"}, new(Cache).Assess(objects))
	assert.Equal(t, "Progressing", new(Cache).Assess(Objects{Behind: true}).Reason)
}

func TestEachVersionIsAssessedOnce(t *testing.T) {
	var cache Cache
	reason := func(version, phase string) string {
		return cache.Assess(Objects{Live: []*object.Live{live(t, "v1", "Pod", "resourceVersion: '"+version+"'", "status: {phase: "+phase+"}")}}).Reason
	}
	assert.Equal(t, "Degraded", reason("1", "Failed"))
	assert.Equal(t, "Degraded", reason("1", "Succeeded"), "the body is not read again")
	assert.Equal(t, "Healthy", reason("2", "Succeeded"))
	assert.Len(t, cache.cached, 1)
}

func TestUnscheduledPodIsLookedAtAgain(t *testing.T) {
	assess := func(created time.Time) Summary {
		return new(Cache).Assess(Objects{Live: []*object.Live{live(t, "v1", "Pod", "creationTimestamp: '"+created.Format(time.RFC3339)+"'",
			`status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`)}})
	}
	young := time.Now().Add(time.Hour)
	assert.Equal(t, "Progressing", assess(young).Reason)
	assert.True(t, assess(young).RecheckAt.After(young))
	assert.Equal(t, "Degraded", assess(time.Now().Add(-time.Hour)).Reason)
}

func TestAChangeOfRulesIsNoticed(t *testing.T) {
	var cache Cache
	objects := []*object.Live{live(t, "v1", "ConfigMap", "", "data: {state: up}"), live(t, "v1", "Pod", "", "status: {phase: Failed}")}
	assess := func(items ...string) string {
		return cache.Assess(Objects{Live: objects, Rules: rules(t, items...)}).Reason
	}
	const anyPod = `{kind: Pod, healthy: "true"}`

	assert.Equal(t, "Healthy", assess(anyPod))
	assert.Equal(t, "Progressing", assess(anyPod, `{kind: ConfigMap, healthy: "data.state == 'on'"}`))
	assert.False(t, cache.FailsWithoutRules())
	assert.Equal(t, "Healthy", assess(anyPod, `{kind: ConfigMap, healthy: "data.state == 'up'"}`))
	assert.Equal(t, "Degraded", assess())
	assert.True(t, cache.FailsWithoutRules())
}
