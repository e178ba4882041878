package rollout

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// In these tests, the first character of a revision's name is its version.
func revisionNamed(name string) *Revision {
	return &Revision{Name: name, Spec: v2alpha1.TemplateSpec{Version: name[:1]}}
}

// historyOf publishes revisions in order. A name that ends in "!" is that of an invalid one.
func historyOf(names string) (history History) {
	for name := range strings.FieldsSeq(names) {
		name, invalid := strings.CutSuffix(name, "!")
		history = history.publish(revisionNamed(name), epoch)
		history[len(history)-1].Invalid = invalid
	}
	return history
}

func listed(history History) string {
	var entries []string
	for _, entry := range history {
		entries = append(entries, fmt.Sprintf("%d:%s", entry.Number, entry.Revision))
	}
	return strings.Join(entries, " ")
}

// fleetOf has the last of the published revisions as its current one, and a healthy instance for each "REVISION/PIN".
func fleetOf(published, instances string) Fleet {
	history := historyOf(published)
	fleet := Fleet{History: history, Current: revisionNamed(history.last().Revision), Template: &v2alpha1.Template{}}
	fleet.Template.Spec.Version = fleet.Current.Spec.Version
	for i, text := range strings.Fields(instances) {
		on, pin, _ := strings.Cut(text, "/")
		instance := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), UID: types.UID(fmt.Sprint(i))}}
		instance.Spec.TemplateRef.Version = pin
		instance.Status.Revision = &v2alpha1.InstanceRevision{Name: on, Version: on[:1], Pinned: pin != ""}
		setHealth(&instance.Status, v2alpha1.ReasonHealthy, epoch)
		fleet.Instances = append(fleet.Instances, instance)
	}
	return fleet
}

func TestHistoryLeadsAPinToTheNewestRevisionThatIsValid(t *testing.T) {
	history := historyOf("1a 1b 2a! 2b! 1c! 3a 3a 1a")
	assert.Equal(t, "2:1b 3:2a 4:2b 5:1c 6:3a 7:1a", listed(history), "one that is published again moves to the end")
	assert.Equal(t, "1a", history.Newest("1").Revision)
	assert.Equal(t, "1b", history[:5].Newest("1").Revision)
	assert.Equal(t, "2b", history.Newest("2").Revision, "there is no valid one")
	assert.Nil(t, history.Newest("4"))
	assert.Equal(t, []string{"2", "1"}, history.Versions(&v2alpha1.Template{Spec: v2alpha1.TemplateSpec{RetiredVersions: []string{"3"}}}))
}

func TestRecordKeepsWhatIsPinnedOrHeldBeyondTheLimit(t *testing.T) {
	for why, c := range map[string]struct {
		instances, want  string
		limit            int32
		retired, setPins []string
		staged           bool
	}{
		"the limit includes the current one": {limit: 2, want: "3:2a 4:3a"},
		"the current one always stays":       {want: "4:3a"},
		"a pin keeps where it leads":         {instances: "1a/1", want: "2:1b 4:3a"},
		"so does a set's":                    {setPins: []string{"", "2", "9"}, want: "3:2a 4:3a"},
		"a retired pin keeps nothing":        {instances: "1b/1", retired: []string{"1", "2"}, setPins: []string{"2"}, want: "4:3a"},
		"nor does a frozen instance":         {instances: "2a/", want: "4:3a"},
		"a held instance keeps its own":      {instances: "1a/1 2a/", staged: true, want: "1:1a 2:1b 3:2a 4:3a"},
	} {
		fleet := fleetOf("1a 1b 2a 3a", c.instances)
		fleet.Template.Spec.RevisionHistoryLimit, fleet.Template.Spec.RetiredVersions = &c.limit, c.retired
		var plans Plans
		if c.staged {
			fleet.Template.Spec.Rollout = &v2alpha1.RolloutSpec{}
			plans = fleet.Decide()
		}
		assert.Equal(t, c.want, listed(fleet.Record(plans, c.setPins).History), why)
	}
}

func TestAVersionThatNobodyPinsIsNotNeededByARollout(t *testing.T) {
	fleet := fleetOf("1a 2a 3a", "1a/1 3a/")
	fleet.Template.Spec.Rollout = &v2alpha1.RolloutSpec{}
	assert.Equal(t, []string{"1a", "3a"}, sets.List(fleet.Decide().Needed()))
}

func TestPinsThatCameBeforeTheirVersionKeepToTheBudget(t *testing.T) {
	fleet := fleetOf("1a 2a", "1a/2 1a/2")
	fleet.Template.Spec.Rollout = &v2alpha1.RolloutSpec{MaxUnavailable: new(intstr.FromInt(1))}
	for _, instance := range fleet.Instances {
		instance.Status.Conditions = []metav1.Condition{
			{Type: v2alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonVersionNotFound},
			{Type: v2alpha1.ConditionHealthy, Status: metav1.ConditionFalse, Reason: v2alpha1.ReasonProgressing},
		}
	}
	assert.Equal(t, map[types.UID]v2alpha1.RevisionState{"0": v2alpha1.RevisionPending}, fleet.Decide()[""].turns)
}

func TestAReplacedRevisionStaysHaltedOnlyForThoseThatWait(t *testing.T) {
	for why, c := range map[string]struct{ canary, other, want string }{
		"one waits":                    {"2a/", "1a/2", v2alpha1.ReasonHalted},
		"nobody waits":                 {"2a/", "2a/2", v2alpha1.ReasonComplete},
		"a pinned canary can be cured": {"2a/2", "1a/2", v2alpha1.ReasonProgressing},
	} {
		fleet := fleetOf("1a 2a", c.canary+" "+c.other)
		template, canary := fleet.Template, fleet.Instances[0].Status.Revision
		template.Spec.Rollout = &v2alpha1.RolloutSpec{}
		template.Status.Rollout = &v2alpha1.RolloutStatus{Revision: "2a", Number: 2, CompleteRevision: "1a", CompleteNumber: 1}
		canary.Rollout, canary.State = 2, v2alpha1.RevisionBroken
		history := fleet.Record(fleet.Decide(), nil).History

		canary.State, template.Spec.Version, fleet.Current = v2alpha1.RevisionAvailable, "3", revisionNamed("3a")
		fleet.History = history.publish(fleet.Current, epoch)
		assert.Equal(t, c.want, fleet.Decide()["2"].Reason, why)
	}
}

func TestAHaltedVersionKnowsWhomItBrokeWhenItIsPublishedAgain(t *testing.T) {
	brokenAlone := map[types.UID]v2alpha1.RevisionState{"1": v2alpha1.RevisionPending}
	for why, c := range map[string]struct {
		paused, unpaused string
		turns            map[types.UID]v2alpha1.RevisionState
	}{
		"a correction for the pinned":   {paused: "1c", unpaused: "2a", turns: brokenAlone},
		"a correction for everybody":    {paused: "1c", unpaused: "1c", turns: brokenAlone},
		"the halted one for everybody":  {unpaused: "1b"},
		"the halted one during a pause": {paused: "1b", unpaused: "2a"},
	} {
		fleet := fleetOf("1a 1b 2a", "1a/1 1b/1 2a/")
		template, broken := fleet.Template, &fleet.Instances[1].Status
		broken.Revision.Rollout, broken.Revision.State = 2, v2alpha1.RevisionBroken
		setHealth(broken, v2alpha1.ReasonDegraded, epoch)
		template.Status.Rollout = &v2alpha1.RolloutStatus{Revision: "1b", Number: 2, CompleteRevision: "1a", CompleteNumber: 1}
		publish := func(name string, paused bool) (plans Plans) {
			fleet.Current = revisionNamed(name)
			fleet.History = fleet.History.publish(fleet.Current, epoch)
			template.Spec.Version = fleet.Current.Spec.Version
			template.Spec.Rollout = &v2alpha1.RolloutSpec{Paused: paused, MaxUnavailable: new(intstr.FromInt(1))}
			// The second plan is made from the status that the first has left.
			for range 2 {
				plans = fleet.Decide()
				template.Status.Versions, template.Status.Rollout = fleet.Record(plans, nil).Versions, &plans[""].Status
			}
			return plans
		}
		assert.Equal(t, v2alpha1.ReasonHalted, publish("2a", false)["1"].Reason, why)
		if c.paused != "" {
			publish(c.paused, true)
		}
		plans, ref := publish(c.unpaused, false), fleet.Instances[1].Spec.TemplateRef
		assert.True(t, maps.Equal(c.turns, plans[EarlierVersion(template, ref)].turns), "%s: %v", why, plans[EarlierVersion(template, ref)].turns)

		for _, instance := range fleet.Instances {
			instance.Status.Revision = &v2alpha1.InstanceRevision{Name: "1d", Version: "1"}
		}
		publish("1d", false)
		assert.Nil(t, Unfinished(template, ref), "%s: it ends with the Template's own rollout", why)
	}
}

func TestRepinnedIsAnEditOfTheInstanceItself(t *testing.T) {
	template := &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{Version: "3", RetiredVersions: []string{"1"}}}
	for why, c := range map[string]struct {
		on, pin         string
		wasPinned, want bool
	}{
		"it pins the current version":          {on: "2", pin: "3", want: true},
		"it pins an earlier one":               {on: "3", pin: "2", want: true},
		"it removes its pin":                   {on: "2", wasPinned: true, want: true},
		"it pins the version that it is on":    {on: "2", pin: "2"},
		"it removes a pin to the current one":  {on: "3", wasPinned: true},
		"the Template has moved on without it": {on: "2"},
		"its pin is retired":                   {on: "1", pin: "1", wasPinned: true},
	} {
		instance := &v2alpha1.TemplateInstance{}
		instance.Spec.TemplateRef.Version, instance.Status.Revision = c.pin, &v2alpha1.InstanceRevision{Version: c.on, Pinned: c.wasPinned}
		assert.Equal(t, c.want, Repinned(template, instance), why)
	}
}
