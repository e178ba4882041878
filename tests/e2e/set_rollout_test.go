package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// healthByValue makes the ConfigMap "rail" Degraded on the value bad, and has it wait for an annotation on the value slow.
const healthByValue = `health:
  - kind: ConfigMap
    degraded: data.key == "bad"
    healthy: data.key != "slow" || has(metadata.annotations.started)
parameters: [{name: image, value: none}, {name: size, value: small}]
`

var railOfImage = framework.Manifest("ConfigMap", "name: rail", "data: {key: {{ .parameters.image }}, size: {{ .parameters.size }} }")

func setImage(image string) string {
	return "parameters: [{name: image, value: " + image + "}]\n" +
		"overrides: [{namespaceSelector: {matchLabels: {tier: gold}}, parameters: [{name: size, value: large}]}]\n"
}

// imagesOf returns what the namespaces' instances are told to run.
func imagesOf(teams []*framework.Namespace) (images []string) {
	for _, team := range teams {
		images = append(images, team.Instance("rails").Field(".spec.parameters[0].value"))
	}
	return images
}

func TestAnEditOfASetsValuesTakesTurnsInWaves(t *testing.T) {
	ns := framework.Parallel(t)
	rollout := "maxUnavailable: 1, waves: [{matchLabels: {env: dev}}]"
	ns.Publish(framework.Staged(rollout)+framework.SetsOnly+healthByValue, railOfImage)
	teams := append(tenants(ns, "a", "b"), ns.Sibling("z", framework.Tenant, "env: dev"))
	set := ns.ApplySet("rails", setImage("first"))
	set.Serves(3)
	start := func(team *framework.Namespace) {
		team.ConfigMap("rail").Patch("metadata: {annotations: {started: 'true'}}")
	}

	ns.ApplySet("rails", setImage("slow"))
	set.Reaches(rolloutProgressing, "1 of 3 instances moved", "waiting for $NS-z/rails")
	set.Reaches("Ready=Unknown/Progressing", "$NS-a, $NS-b")
	assert.Equal(t, []string{"first", "first", "slow"}, imagesOf(teams))
	start(teams[2])
	set.Reaches(rolloutProgressing, "2 of 3 instances moved", "waiting for $NS-a/rails")

	ns.Publish(framework.Staged(rollout+", paused: true")+framework.SetsOnly+healthByValue, railOfImage)
	set.Reaches(rolloutPaused, "spec.rollout.paused of Template $NS/app")
	start(teams[0])
	set.AwaitCounts(v2alpha1.SetCounts{Total: 3, Updated: 2, Ready: 3, Healthy: 3})
	assert.Equal(t, []string{"slow", "first", "slow"}, imagesOf(teams))

	start(teams[1])
	ns.Publish(framework.Staged(rollout)+framework.SetsOnly+healthByValue, railOfImage)
	set.Serves(3)
	assert.Len(t, set.Reaches(rolloutComplete).Revisions, 1)

	// A Template that does not serve the namespaces breaks the first instance, like any bad value.
	ns.PublishAs("private", framework.Revert+"rollout: {maxUnavailable: 1}\n"+healthByValue, railOfImage)
	set.Patch("spec: {templateRef: {name: private}}")
	set.Reaches(rolloutHalted, "1 of 3 instances moved", "$NS-a/rails is Failed (NamespaceNotPermitted")
	set.Patch("spec: {templateRef: {name: app}}")
	set.Serves(3)
}

func TestABadValueHaltsASetThroughARestartUntilItIsReverted(t *testing.T) {
	ns := framework.Serial(t)
	ns.Publish(framework.Staged("maxUnavailable: 1")+framework.SetsOnly+healthByValue, railOfImage)
	teams, set := tenants(ns, "a", "b", "c"), ns.ApplySet("rails", setImage("first"))
	set.Serves(3)

	ns.ApplySet("rails", setImage("bad")).Reaches(rolloutHalted, "$NS-a/rails is Degraded", "revert the set's values")
	set.AwaitCounts(v2alpha1.SetCounts{Total: 3, Updated: 1, Ready: 3, Healthy: 2})
	set.Reaches("Healthy=False/Degraded", "$NS-a")
	set.Reaches("Ready=False/Halted")
	ns.Settle()
	ns.CrashManager()
	requests := framework.RecordAllRequests(t)
	ns.StartManager()
	ns.Settle()
	assert.Empty(t, requests().Writes().Where(func(r controlplane.Request) bool { return strings.HasPrefix(r.Namespace, ns.Name) }).Lines(),
		"a restart writes nothing")

	// Those that are held, and those that join, get the values from before the edit.
	teams = append(teams, tenants(ns, "new")...)
	awaitRail(teams[3], "first")
	teams[1].Self().Patch("metadata: {labels: {tier: gold}}")
	teams[1].ConfigMap("rail").Await(".data.key} {.data.size", "first large")
	held := teams[2].Instance("rails")
	require.NoError(t, teams[2].Actor("$NS-engineer", "system:masters", "on-call").Client.Patch(t.Context(), held.Stub(),
		held.RawPatch(types.MergePatchType, "spec: {parameters: [{name: image, value: edited}]}")))
	held.Await(".spec.parameters[0].value", "first")

	// A selector that matches none of the held instances does not complete the rollout behind their backs.
	set.Patch("spec: {prune: {maxPercent: 0}, namespaceSelector: {matchLabels: {tenant-of: typo}}}")
	set.Reaches("Ready=False/PruneBlocked")
	set.Patch("spec: {namespaceSelector: {matchLabels: {tenant-of: $NS}}}")
	set.Reaches(rolloutHalted)
	ns.Settle()
	assert.Equal(t, []string{"bad", "first", "first", "first"}, imagesOf(teams))

	set.Patch("spec:\n" + framework.Indent(setImage("first")))
	set.Serves(4)
	set.Reaches(rolloutComplete)
	set.AwaitEvent("Warning/Halted")
	set.AwaitEvent("Warning/PruneBlocked")
}
