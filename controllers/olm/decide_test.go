package olm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestReceiving(t *testing.T) {
	const behind = "status: {phase: Ready, firstAppliedAt: '2026-01-01T00:00:00Z', resolvedTemplateRef: {generation: 1}}"
	for _, c := range []struct {
		why    string
		mode   v2alpha1.SyncMode
		change string
		want   bool
	}{
		{"it is on an earlier generation", "revert", "{}", true},
		{"it has the change", "revert", "status: {resolvedTemplateRef: {generation: 2}}", false},
		{"it is midway, as when hooks run", "revert", "status: {phase: '', resolvedTemplateRef: {generation: 2}}", true},
		{"it is new", "revert", "status: {phase: '', firstAppliedAt: null}", false},
		{"it is being deleted", "revert", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", false},
		{"it is failing", "revert", "status: {phase: Failed}", false},
		{"it is frozen", "off", "{}", false},
		{"it is suspended", "revert", "spec: {suspend: true}", false},
		{"strict ignores suspend", "strict", "spec: {suspend: true}", true},
		{"it is pinned to an earlier version", "revert", "spec: {templateRef: {version: old}}", false},
		{"a rollout holds it", "strict", "status: {conditions: [{type: Synced, reason: RolloutPending}]}", false},
	} {
		instance := &v2alpha1.TemplateInstance{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(behind), instance))
		require.NoError(t, yaml.UnmarshalStrict([]byte(c.change), instance))
		template := &v2alpha1.Template{
			ObjectMeta: metav1.ObjectMeta{Generation: 2},
			Spec:       v2alpha1.TemplateSpec{Sync: &v2alpha1.SyncConfig{Mode: c.mode}},
		}
		assert.Equal(t, c.want, receiving(instance, template), c.why)
	}
}

func TestDecide(t *testing.T) {
	now, changing := time.Now(), []string{"platform/web"}
	since := func(ago time.Duration, status metav1.ConditionStatus, reason string) *metav1.Condition {
		return &metav1.Condition{Status: status, Reason: reason, LastTransitionTime: metav1.NewTime(now.Add(-ago))}
	}
	for _, c := range []struct {
		why      string
		stored   *metav1.Condition
		changing []string
		want     string
	}{
		{"nothing moves", nil, nil, "True/Settled"},
		{"a change is under way at the first start", nil, changing, "False/TemplateChanging"},
		{"a change after a quiet hour", since(time.Hour, "True", reasonSettled), changing, "False/TemplateChanging"},
		{"just short of ten minutes", since(599*time.Second, "False", reasonChanging), changing, "False/TemplateChanging"},
		{"ten minutes", since(600*time.Second, "False", reasonChanging), changing, "True/WaitedLongEnough"},
		{"the wait does not start again", since(time.Second, "True", reasonOverdue), changing, "True/WaitedLongEnough"},
		{"until all is quiet", since(time.Second, "True", reasonOverdue), nil, "True/Settled"},
	} {
		got := decide(c.stored, c.changing, now)
		assert.Equal(t, c.want, string(got.Status)+"/"+got.Reason, c.why)
	}
}
