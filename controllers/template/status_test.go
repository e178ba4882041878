package template

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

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
