package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

func TestAHaltSurvivesARevertedEditAndALostStatus(t *testing.T) {
	for name, disturb := range map[string]func(*simulation){
		"an edit that is taken back before anybody moves": func(s *simulation) {
			s.template.Spec.GoTemplate = "reverted"
			s.plan()
			s.template.Spec.GoTemplate = "new"
		},
		"a Template that is restored without its status": func(s *simulation) { s.template.Status.Rollout, s.gate = nil, &Gate{} },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimulation(3, 1)
			s.template.Status.Rollout = &v2alpha1.RolloutStatus{Number: 6, CompleteNumber: 6, Revision: "old", CompleteRevision: "old"}
			require.Equal(t, v2alpha1.ReasonHalted, s.run(v2alpha1.ReasonDegraded).Reason)

			disturb(s)
			halted := s.run(v2alpha1.ReasonDegraded)
			assert.Equal(t, v2alpha1.ReasonHalted, halted.Reason)
			assert.Contains(t, halted.Message, "1 of 3 instances moved")

			complete := s.run(v2alpha1.ReasonHealthy)
			assert.Equal(t, v2alpha1.ReasonComplete, complete.Reason)
			assert.Equal(t, complete.Status.CompleteNumber, s.stored[2].Status.Revision.Rollout)
			assert.Greater(t, complete.Status.CompleteNumber, s.stored[0].Status.Revision.Rollout)
		})
	}
}

func TestMessagesNameATypedObjectInPlaceOfItsInstance(t *testing.T) {
	for health, want := range map[string]string{
		v2alpha1.ReasonProgressing: "waiting for WebApp team/shop, team/written",
		v2alpha1.ReasonDegraded:    "WebApp team/shop is Degraded",
	} {
		s := newSimulation(2, 2)
		typed, written := &s.stored[0], &s.stored[1]
		typed.Namespace, typed.Name, written.Namespace, written.Name = "team", "webapp-shop", "team", "written"
		typed.Annotations = map[string]string{typedkind.AnnotationMark: `{"kind": "WebApp", "name": "shop"}`}
		assert.Contains(t, s.run(health).Message, want)
	}
}
