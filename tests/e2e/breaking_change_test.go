package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

// It takes the steps of docs/breaking-change.md.
func TestShippingABreakingChange(t *testing.T) {
	platform := framework.Serial(t)
	staged := framework.Staged("maxUnavailable: 1")
	body := func(version, size string) string {
		return framework.Manifest("Secret", "name: login", "stringData:\n  key: {{ randAlphaNum 16 | quote }}") +
			framework.ConfigMap("web", "'v"+version+" {{ .parameters."+size+" }} {{ .parameters.owner }}'")
	}
	first := staged + "parameters: [{name: size, type: number, value: 1}, {name: owner, type: string, value: nobody}]\n"
	second := staged + framework.Version("2") + `parameters:
  - {name: replicas, aliases: [size], type: number, value: 1, schema: {type: integer, minimum: 1}}
  - {name: owner, type: string, required: true}
`
	const owned, unowned = "parameters: [{name: size, value: 3}, {name: owner, value: us}]", "parameters: [{name: size, value: 2}]"
	shop, search, payments := platform.Sibling("shop"), platform.Sibling("search"), platform.Sibling("payments")
	teams := []*framework.Namespace{shop, search, payments}
	expect := func(values ...string) {
		t.Helper()
		for i, team := range teams {
			team.ConfigMap("web").Await(".data.key", values[i])
		}
	}
	cli := func(args string) framework.Result { return platform.CLI("", args+" app -n $NS") }
	tpl := platform.Publish(first, body("1", "size"))
	shop.Instantiate("app", owned)
	search.Instantiate("app", owned)
	payments.Instantiate("app", unowned)
	tpl.AwaitCounts(framework.AllHealthy(3))
	password, untouched := shop.Object("Secret", "login").Field(".data.key"), payments.ConfigMap("web").Version()

	// A version alone alters no object. The preview of the next one finds the team that must stay behind.
	platform.Publish(first+framework.Version("1"), body("1", "size")).Reaches(rolloutComplete)
	platform.Diff(second, body("2", "replicas"), "--fail-on=failure").Exits(1, "$NS-payments/app", `"owner"`)
	payments.Pin("app", "1", unowned).Ready()
	payments.Instance("app").Await(".status.revision.pinned", "true")
	platform.Diff(second, body("2", "replicas"), "--fail-on=failure").Exits(0)

	// It stays there through a restart in the middle of the rollout, and a drift.
	platform.Publish(second, body("2", "replicas"))
	platform.CrashManager()
	platform.StartManager()
	cli("rollout status").Exits(0, "Complete, with 1 pinned")
	expect("v2 3 us", "v2 3 us", "v1 2 nobody")
	assert.Equal(t, untouched, payments.ConfigMap("web").Version())
	payments.ConfigMap("web").Patch("data: {key: drifted}")
	payments.ConfigMap("web").Await(".data.key", "v1 2 nobody")
	shop.Instance("app").Reaches("ParametersValid=True/AllParametersResolved", "size", "replicas")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 2, Ready: 3, Healthy: 3, Pinned: 1})
	tpl.AwaitHistory("1 1 1", "2 2 2")
	assert.Regexp(t, `(?m)^app .* SyncActive .* 1 `, payments.Kubectl("get", "ti"))

	cli("rollout undo").Exits(0, `version "1"`)
	cli("rollout status").Exits(0)
	expect("v1 3 us", "v1 3 us", "v1 2 nobody")
	tpl.AwaitHistory("2 2 0", "3 1 3")

	// Once version 1 is retired, its pin is no excuse.
	platform.Publish(second, body("2", "replicas")).Reaches(rolloutComplete)
	tenant := payments.Editor("$NS-tenant")
	require.NoError(t, tenant.Apply(framework.PinnedManifest("app", "1", owned)))
	expect("v2 3 us", "v2 3 us", "v1 3 us")
	tpl.Patch("spec: {retiredVersions: ['1']}")
	payments.Instance("app").Reaches(versionRetired)
	expect("v2 3 us", "v2 3 us", "v2 3 us")
	tpl.AwaitCounts(framework.AllHealthy(3))
	payments.Instance("app").AwaitEvent("Warning/VersionRetired")
	cli("rollout history").Exits(0, "retired")
	shop.Object("Secret", "login").AssertField(".data.key", password)

	// Without the manager the history falls behind, and undo does not guess which revision came last.
	tpl.Reaches(rolloutComplete)
	platform.StopManager()
	platform.Publish(second, body("2.1", "replicas"))
	cli("rollout undo --dry-run").Exits(0, "v2 ")
	platform.Publish(second, body("2.2", "replicas"))
	cli("rollout undo --dry-run").Exits(1, "the last 2 edits", "--to-revision")
	cli("rollout undo --dry-run --to-revision=3").Exits(0, "v1 ")
}
