package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRolloutCommandsFollowPauseAndResume(t *testing.T) {
	ns := parallel(t)
	ns.playDeployments()
	tpl := ns.publish(staged("maxUnavailable: 1"), webFleet("web:1"))
	ns.instantiateFleet(3)
	tpl.awaitCounts(allWell(3))
	status := "rollout status app -n $NS --timeout=" + patience.String()
	ns.cli("", status).exits(0, "[####################] 3/3 updated, 3 healthy, 0 failed: Complete\n")

	ns.cli("", "rollout pause app -n $NS").exits(0, "Template $NS/app paused")
	assert.Equal(t, "true", tpl.field(".spec.rollout.paused"))
	ns.cli("", "rollout pause tpl/app -n $NS").exits(0, "is already paused")
	ns.publish(staged("maxUnavailable: 1"), webFleet("web:2"))
	output, wait := ns.startCLI("", status)
	eventually(t, func() error {
		if !strings.Contains(output.String(), "[--------------------] 0/3 updated, 3 healthy, 0 failed: Paused") {
			return errors.New("the pause is not shown: " + output.String())
		}
		return nil
	})
	ns.cli("", status+" --watch=false").exits(0, "Paused")
	ns.cli("", status+" --timeout=1s").exits(1)
	ns.cli("", "rollout resume app -n $NS").exits(0, "Template $NS/app resumed")
	wait().exits(0, "3/3 updated, 3 healthy, 0 failed: Complete\n").without("\x1b", "\r")

	ns.publish(staged("maxUnavailable: 1"), webFleet(badImage))
	ns.cli("", status).exits(1, "[######--------------] 1/3 updated", "has halted", "$NS/app-000 is Degraded")
	ns.diff(staged("maxUnavailable: 1"), webFleet(badImage), "").exits(1, "2 would change", "Rollout, 1 at a time, once it is no longer halted:")
	ns.diff(staged("maxUnavailable: 1"), webFleet("web:3"), "").exits(1, "Rollout, 1 at a time:\n  first (unwell since the last rollout), 1 instance: $NS/app-000")
}

func TestRolloutStatusSaysWhenThereIsNone(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert, configMaps("a"))
	ns.cli("", "rollout status app -n $NS").exits(1, "has no spec.rollout")
	ns.cli("", "rollout resume app -n $NS").exits(0, "is not paused")
	ns.cli("", "rollout pause absent -n $NS").exits(1, "there is no Template $NS/absent")
}
