package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

// publishFixedRole publishes a chart whose ClusterRole, which comes after a hook, is named after the greeting.
func publishFixedRole(ns *framework.Namespace, spec string) {
	ns.Grant("rbac.authorization.k8s.io", "clusterroles")
	ns.PublishChart(spec+framework.GreetingParameter, ns.ServedChart(framework.ChartFiles{
		"templates/role.yaml": framework.Manifest("ClusterRole", "name: '$NS-{{ .Values.greeting }}'", ""),
		"templates/hook.yaml": hookJob(hookMetadata("'{{ .Release.Name }}'", "pre-install", 0, ""), ""),
	})+framework.ValuesTemplate(framework.GreetingValues))
}

func TestAnInstallReservesItsClusterScopedObjects(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]func(*framework.Namespace){
		"until it is deleted":           func(ns *framework.Namespace) { ns.Instance("first").Remove() },
		"until it renders another name": func(ns *framework.Namespace) { ns.Instantiate("first", framework.Greet("other")) },
		"until they exist": func(ns *framework.Namespace) {
			framework.FinishJob(ns.Object("Job", "first"))
			ns.Instance("first").Ready()
			ns.Instance("second").Reaches("Applied=False/OwnershipConflict", "$NS/first")
			ns.Object("Job", "second").AssertAbsent()
			ns.Instance("first").Remove()
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			publishFixedRole(ns, framework.Revert)
			ns.Instantiate("first", "").Reaches(waitingForHook, "first")
			second := ns.Instantiate("second", "")
			second.Reaches("Applied=False/OwnershipConflict", "ClusterRole $NS-hello", "is about to create it")
			ns.Object("Job", "second").AssertAbsent()

			giveUp(ns)
			second.Reaches(waitingForHook, "second")
			framework.FinishJob(ns.Object("Job", "second"))
			second.Ready()
		})
	}
}

func TestOnlyAnAccountThatMayCreateAnObjectReservesIt(t *testing.T) {
	ns := framework.Parallel(t)
	publishFixedRole(ns, framework.Revert+framework.AppliedAsOwn)
	weak, strong := ns.ReaderAccount("weak"), ns.ReaderAccount("strong")
	ns.Permit(ns.Name, weak, "get,create,patch", "jobs.batch")
	ns.Permit(ns.Name, strong, "get,create,patch", "jobs.batch")
	ns.Permit("", strong, "get,create,patch", "clusterroles.rbac.authorization.k8s.io")

	ns.Instantiate("weak", "serviceAccountRef: {name: weak}").Reaches(waitingForHook, "weak")
	ns.Instantiate("first", "serviceAccountRef: {name: strong}").Reaches(waitingForHook, "first")
	ns.Instantiate("second", "serviceAccountRef: {name: strong}").Reaches("Applied=False/OwnershipConflict", "is about to create it")
}
