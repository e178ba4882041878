package rollout

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func setHealth(status *v2alpha1.TemplateInstanceStatus, reason string, at time.Time) {
	healthy := map[bool]metav1.ConditionStatus{true: metav1.ConditionTrue, false: metav1.ConditionFalse}[reason == v2alpha1.ReasonHealthy]
	for _, c := range []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}, {Type: "Healthy", Status: healthy, Reason: reason}} {
		c.LastTransitionTime = metav1.NewTime(at)
		meta.SetStatusCondition(&status.Conditions, c)
	}
}

func TestBudget(t *testing.T) {
	for text, want := range map[string]int{"3": 3, "10%": 2, "1%": 1, "100%": 25} {
		policy, err := ParsePolicy(&v2alpha1.RolloutSpec{MaxUnavailable: new(intstr.FromString(text))})
		require.NoError(t, err)
		assert.Equal(t, want, policy.Budget(25), text)
	}
	assert.Equal(t, 25, Policy{}.Budget(25), "no limit")

	_, err := ParsePolicy(&v2alpha1.RolloutSpec{Waves: []metav1.LabelSelector{{MatchLabels: map[string]string{"not a key": "x"}}}})
	assert.ErrorContains(t, err, "waves[0]")
}

func TestRevisionIsThePartThatRenders(t *testing.T) {
	template := &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{GoTemplate: "a"}}
	name := RevisionOf(template).Name
	assert.Equal(t, "d72de5f3847abe82", name, "instances store the name, so a release must not change it")

	template.Spec.Rollout, template.Spec.Prune = &v2alpha1.RolloutSpec{Paused: true}, &v2alpha1.PruneSpec{}
	template.Spec.Sync, template.Spec.ApplyAs = &v2alpha1.SyncConfig{Mode: "strict"}, v2alpha1.ApplyAsInstanceServiceAccount
	template.Spec.TargetNamespaces, template.Spec.Health = &v2alpha1.TargetNamespaces{}, []v2alpha1.HealthRule{{Kind: "Bucket", Healthy: "true"}}
	template.Spec.InstantiableBy = v2alpha1.InstantiableBySets
	assert.Equal(t, name, RevisionOf(template).Name)

	seen := (&Revision{Spec: v2alpha1.TemplateSpec{GoTemplate: "old"}}).Overlay(template).Spec
	template.Spec.GoTemplate, template.Spec.Rollout = "old", nil
	assert.Equal(t, template.Spec, seen, "the other fields take effect at once")
	assert.NotEqual(t, name, RevisionOf(template).Name)
}

func TestUpdateState(t *testing.T) {
	spec := &v2alpha1.RolloutSpec{MinReadySeconds: 10, ProgressDeadlineSeconds: 60}
	status := &v2alpha1.TemplateInstanceStatus{Revision: &v2alpha1.InstanceRevision{Since: &metav1.Time{Time: epoch}, State: "Pending"}}
	for _, step := range []struct {
		second int
		health string
		want   v2alpha1.RevisionState
		why    string
	}{
		{1, "Progressing", "Pending", "it is starting"},
		{5, "Healthy", "Pending", "it is not healthy for long enough"},
		{14, "Progressing", "Pending", "it is flapping"},
		{62, "Progressing", "Broken", "it is past its deadline"},
		{70, "Healthy", "Broken", "one good moment does not reopen the rollout"},
		{81, "Healthy", "Available", "it has recovered"},
		{200, "Progressing", "Available", "scaling up later is no fault of the change"},
		{300, "Degraded", "Broken", "a late crash still halts the rollout"},
	} {
		now := epoch.Add(time.Duration(step.second) * time.Second)
		setHealth(status, step.health, now)
		UpdateState(spec, status, now)
		assert.Equal(t, step.want, status.Revision.State, step.why)
	}
}

// simulation plays both controllers, in any order, with a cache that lags and a process that dies.
type simulation struct {
	template *v2alpha1.Template
	stored   []v2alpha1.TemplateInstance
	cached   []*v2alpha1.TemplateInstance
	gate     *Gate
}

// newSimulation has healthy instances on the revision "old", and a Template that has changed since.
func newSimulation(size, budget int) *simulation {
	s := &simulation{gate: &Gate{}, cached: make([]*v2alpha1.TemplateInstance, size), template: &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{
		GoTemplate: "new", Sync: &v2alpha1.SyncConfig{Mode: "revert"}, Rollout: &v2alpha1.RolloutSpec{MaxUnavailable: new(intstr.FromInt(budget))},
	}}}
	for i := range size {
		instance := v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), UID: types.UID(fmt.Sprint(i))}}
		instance.Status.Revision = &v2alpha1.InstanceRevision{Name: "old"}
		setHealth(&instance.Status, v2alpha1.ReasonHealthy, epoch)
		s.stored = append(s.stored, instance)
	}
	s.syncAll()
	return s
}

// run goes as far as the rollout can, with this health for every instance that has moved.
func (s *simulation) run(health string) *Plan {
	for range len(s.stored) + 1 {
		s.syncAll()
		s.plan()
		for i := range s.stored {
			s.reconcile(i, health)
		}
	}
	s.syncAll()
	return s.plan()
}

func (s *simulation) plan() *Plan {
	plan := Decide(Fleet{Template: s.template, Current: RevisionOf(s.template), Instances: s.cached, Last: s.gate.Last(s.template)}.Change())
	s.template.Status.Rollout = new(plan.Status)
	s.gate.Publish(s.template, Plans{"": plan})
	return plan
}

func (s *simulation) reconcile(i int, health string) {
	status := &s.stored[i].Status
	if status.Revision.Name != RevisionOf(s.template).Name {
		turn := s.gate.Turn(s.template, &s.stored[i], func() {})
		if turn == nil {
			return
		}
		status.Revision = turn
	} else if status.Revision.State == "" || status.Revision.State == v2alpha1.RevisionAvailable {
		return
	}
	setHealth(status, health, time.Now())
	UpdateState(s.template.Spec.Rollout, status, time.Now())
}

func (s *simulation) sync(i int) { s.cached[i] = s.stored[i].DeepCopy() }

func (s *simulation) syncAll() {
	for i := range s.stored {
		s.sync(i)
	}
}

func TestBudgetHoldsThroughLagAndRestarts(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "8"))
	rapid.Check(t, func(t *rapid.T) {
		size, budget := rapid.IntRange(1, 12).Draw(t, "size"), rapid.IntRange(1, 4).Draw(t, "budget")
		s := newSimulation(size, budget)
		one := rapid.IntRange(0, size-1)
		t.Repeat(map[string]func(*rapid.T){
			"plan": func(*rapid.T) { s.plan() },
			"sync": func(t *rapid.T) { s.sync(one.Draw(t, "instance")) },
			"reconcile": func(t *rapid.T) {
				s.reconcile(one.Draw(t, "instance"), rapid.SampledFrom([]string{"Healthy", "Progressing", "Degraded"}).Draw(t, "health"))
			},
			"fail over": func(*rapid.T) { s.gate = &Gate{} },
			"": func(t *rapid.T) {
				unavailable := 0
				for i := range s.stored {
					if _, healthy := healthySince(&s.stored[i].Status); !healthy {
						unavailable++
					}
				}
				require.LessOrEqual(t, unavailable, budget)
			},
		})
		require.Equal(t, v2alpha1.ReasonComplete, s.run(v2alpha1.ReasonHealthy).Reason)
	})
}
