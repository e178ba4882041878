package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestRolloutCommandsFollowPauseAndResume(t *testing.T) {
	ns := framework.Parallel(t)
	ns.RunDeploymentController()
	tpl := ns.Publish(framework.Staged("maxUnavailable: 1"), framework.WebFleet("web:1"))
	ns.InstantiateFleet(3)
	tpl.AwaitCounts(framework.AllHealthy(3))
	status := "rollout status app -n $NS --timeout=" + framework.Timeout.String()
	ns.CLI("", status).Exits(0, "[####################] 3/3 updated, 3 healthy, 0 failed: Complete\n")

	ns.CLI("", "rollout pause app -n $NS").Exits(0, "Template $NS/app paused")
	assert.Equal(t, "true", tpl.Field(".spec.rollout.paused"))
	ns.CLI("", "rollout pause tpl/app -n $NS").Exits(0, "is already paused")
	ns.Publish(framework.Staged("maxUnavailable: 1"), framework.WebFleet("web:2"))
	output, wait := ns.StartCLI("", status)
	framework.Eventually(t, func() error {
		if !strings.Contains(output.String(), "[--------------------] 0/3 updated, 3 healthy, 0 failed: Paused") {
			return errors.New("the pause is not shown: " + output.String())
		}
		return nil
	})
	ns.CLI("", status+" --watch=false").Exits(0, "Paused")
	ns.CLI("", status+" --timeout=1s").Exits(1)
	ns.CLI("", "rollout resume app -n $NS").Exits(0, "Template $NS/app resumed")
	wait().Exits(0, "3/3 updated, 3 healthy, 0 failed: Complete\n").Without("\x1b", "\r")

	ns.Publish(framework.Staged("maxUnavailable: 1"), framework.WebFleet(framework.BadImage))
	ns.CLI("", status).Exits(1, "[######--------------] 1/3 updated", "has halted", "$NS/app-000 is Degraded")
	ns.Diff(framework.Staged("maxUnavailable: 1"), framework.WebFleet(framework.BadImage), "").Exits(1, "2 would change", "Rollout, 1 at a time, once it is no longer halted:")
	ns.Diff(framework.Staged("maxUnavailable: 1"), framework.WebFleet("web:3"), "").Exits(1, "Rollout, 1 at a time:\n  first (unwell since the last rollout), 1 instance: $NS/app-000")
}

func TestRolloutStatusSaysWhenThereIsNone(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMaps("a"))
	ns.CLI("", "rollout status app -n $NS").Exits(1, "has no spec.rollout")
	ns.CLI("", "rollout resume app -n $NS").Exits(0, "is not paused")
	ns.CLI("", "rollout pause absent -n $NS").Exits(1, "there is no Template $NS/absent")
}
