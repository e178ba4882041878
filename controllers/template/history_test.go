package template

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestAReconcileWaitsForTheEventsOfTheEditsThatItSees(t *testing.T) {
	at := func(generation int64) *v2alpha1.Template {
		return &v2alpha1.Template{ObjectMeta: metav1.ObjectMeta{Name: "app", Generation: generation}}
	}
	r := &Reconciler{}
	assert.False(t, r.isAheadOfEvents(at(3)), "with nothing noted, no event is sure to come")
	for generation, ahead := range []bool{true, true, false, false} {
		r.observe(at(int64(generation + 1)))
		assert.Equal(t, ahead, r.isAheadOfEvents(at(3)), "after the event of generation %d", generation+1)
	}
}
