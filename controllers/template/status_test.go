package template

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestOnlyProgressIsCoalesced(t *testing.T) {
	status := func(updated int32, reason, message string) *v2alpha1.TemplateStatus {
		return &v2alpha1.TemplateStatus{
			Instances:  &v2alpha1.InstanceCounts{Updated: updated},
			Conditions: []metav1.Condition{{Type: "RolledOut", Reason: reason, Message: message}},
		}
	}
	synctest.Test(t, func(t *testing.T) {
		var throttle statusThrottle
		key, before := types.NamespacedName{Name: "app"}, status(1, "Progressing", "1 of 9")
		assert.Zero(t, throttle.delay(key, before, status(2, "Progressing", "2 of 9")), "the first write")

		throttle.written.Store(key, time.Now())
		time.Sleep(300 * time.Millisecond) // The bubble's clock, so no time passes.
		assert.Equal(t, 700*time.Millisecond, throttle.delay(key, before, status(2, "Progressing", "2 of 9")))
		assert.Zero(t, throttle.delay(key, before, status(2, "Halted", "2 of 9")))

		deleting := func(message string) *v2alpha1.TemplateStatus {
			return &v2alpha1.TemplateStatus{Conditions: []metav1.Condition{{Type: "Deleting", Message: message}}}
		}
		assert.Equal(t, 700*time.Millisecond, throttle.delay(key, deleting("waits for 9"), deleting("waits for 8")))

		large := status(2, "Progressing", "2 of 10000")
		large.Instances.Total = 10000
		assert.Equal(t, 9700*time.Millisecond, throttle.delay(key, before, large), "ten times the fleet gets a tenth of the reconciles")
	})
}

func TestOnlyTheTemplatesOwnReportOfProgressCausesNoReconcile(t *testing.T) {
	before := &v2alpha1.Template{ObjectMeta: metav1.ObjectMeta{Name: "app", ResourceVersion: "1"}}
	for why, test := range map[string]struct {
		change func(*ownWrites, *v2alpha1.Template)
		news   bool
	}{
		"only the counts changed":      {func(*ownWrites, *v2alpha1.Template) {}, false},
		"a reconcile has begun since":  {func(w *ownWrites, _ *v2alpha1.Template) { w.forget(types.NamespacedName{Name: "app"}) }, true},
		"another version was replaced": {func(w *ownWrites, after *v2alpha1.Template) { w.expect(after) }, true},
		"the spec was edited too":      {func(_ *ownWrites, after *v2alpha1.Template) { after.Generation++ }, true},
		"a rollout has begun":          {func(_ *ownWrites, after *v2alpha1.Template) { after.Status.Rollout = &v2alpha1.RolloutStatus{} }, true},
	} {
		writes, after := &ownWrites{}, before.DeepCopy()
		after.ResourceVersion, after.Status.Instances = "2", &v2alpha1.InstanceCounts{Total: 1}
		writes.expect(before)
		test.change(writes, after)
		assert.Equal(t, test.news, writes.isNews(event.UpdateEvent{ObjectOld: before, ObjectNew: after}), why)
	}
}
