package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

// The Template's controller waits a moment for a slow dry run. An edit that adds spec.rollout in that moment
// reaches the instances first, and they ask for their turns while the controller still sees no rollout.
func TestRolloutThatIsAddedDuringAReconcileOfTheTemplateCompletes(t *testing.T) {
	const endlessDryRun = `{{ if eq .instance.name "dry-run" }}{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}{{ end }}`
	framework.Isolated(t, func(ns *framework.Namespace) {
		// Without admission, the edit follows the reconcile closely enough.
		ns.StopManager()
		ns.StartManager("--render-timeout=10m", "--enable-webhooks=false")
		ns.Publish(framework.Revert+framework.Anywhere, endlessDryRun+framework.SettingsFleet("first"))
		fleet := ns.InstantiateFleet(2)
		for _, instance := range fleet {
			instance.Ready()
		}

		// Each change of the Template starts a reconcile as soon as the previous one has ended.
		for range 5 {
			ns.Template("app").Touch()
		}
		ns.Publish(framework.Staged("maxUnavailable: 1"), framework.SettingsFleet("second")).Reaches(rolloutComplete)
		for _, instance := range fleet {
			ns.ConfigMap(instance.Name).Await(".data.key", "second")
		}
	})
}
