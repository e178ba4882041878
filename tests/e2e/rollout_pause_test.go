package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

func TestInstanceThatIsMadeAgainDoesNotGetPastAPause(t *testing.T) {
	ns := framework.Parallel(t)
	paused := framework.Staged("paused: true")
	tpl := ns.Publish(paused, framework.SettingsFleet("first"))
	app := ns.Instantiate("app", "")
	tpl.AwaitCounts(framework.AllHealthy(1))
	remove := func() {
		app.Remove()
		tpl.AwaitCounts(v2alpha1.InstanceCounts{})
	}
	startsOnTheFirst := func() {
		ns.Instantiate("app", "").Reaches(framework.RolloutPending)
		ns.ConfigMap("app").AssertField(".data.key", "first")
	}

	ns.Publish(paused, framework.SettingsFleet("second")).Reaches(rolloutPaused)
	remove()
	startsOnTheFirst()

	// The same goes for an edit that is made while there is no instance.
	remove()
	ns.Publish(paused, framework.SettingsFleet("third")).Reaches(rolloutPaused, "0 of 0")
	startsOnTheFirst()

	ns.Publish(framework.Staged("paused: false"), framework.SettingsFleet("third")).Reaches(rolloutComplete)
	ns.ConfigMap("app").Await(".data.key", "third")
}

func TestNothingIsStoredForATemplateThatHasNeverHadAnInstance(t *testing.T) {
	ns := framework.Parallel(t)
	const paused = framework.Revert + "rollout: {paused: true}\n"
	tpl := ns.Publish(paused, framework.SettingsFleet("first"))
	tpl.Reaches(rolloutComplete)
	ns.Sibling("refused").Instantiate("app", "").Reaches("Ready=False/NamespaceNotPermitted")
	ns.Publish(paused, framework.SettingsFleet("second")).Reaches(rolloutComplete)
	ns.Settle()
	tpl.AwaitStoredRevisions(0)

	ns.Instantiate("app", "").Reaches("Synced=True/SyncActive")
	ns.ConfigMap("app").AssertField(".data.key", "second")
	tpl.AwaitStoredRevisions(1)
}

// Equal specs have revisions of equal names, in whichever Template.
func TestInstanceThatFailedOnAnotherTemplateDoesNotGetPastAPause(t *testing.T) {
	ns := framework.Parallel(t)
	paused := framework.Staged("paused: true")
	tpl := ns.Publish(paused, framework.SettingsFleet("first"))
	ns.Instantiate("held", "")
	tpl.AwaitCounts(framework.AllHealthy(1))
	ns.Publish(paused, framework.SettingsFleet("second")).Reaches(rolloutPaused)
	ns.PublishAs("other", framework.Revert, framework.SettingsFleet("second"))

	for _, name := range []string{"held", "new"} {
		ns.Apply(framework.Manifest("TemplateInstance", "name: "+name, "spec: {templateRef: {name: other}, parameters: [{name: unknown, value: x}]}"))
		ns.Instance(name).Reaches("Ready=False/InvalidParameter")
		ns.Instantiate(name, "").Reaches(framework.RolloutPending)
		ns.ConfigMap(name).AssertField(".data.key", "first")
	}
}
