package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func outputHas(result framework.Result, fragment string) error {
	if !strings.Contains(result.Stdout, fragment) {
		return fmt.Errorf("the output lacks %q:\n%s%s", fragment, result.Stdout, result.Stderr)
	}
	return nil
}

func TestUndoPutsBackARevisionAndKeepsWhatTakesEffectAtOnce(t *testing.T) {
	ns := framework.Parallel(t)
	undo := func(flags string) framework.Result { return ns.CLI("", "rollout undo app -n $NS "+flags) }
	apply := func(spec, value string) {
		framework.Cluster.KubectlWithInput(t, framework.TemplateManifest("app", spec, framework.SettingsFleet(value)), "apply -n "+ns.Name+" -f -")
	}
	tpl := ns.Template("app")
	apply(framework.Revert, "unversioned")
	undo("").Exits(1, "has no history", "spec.version")
	apply(framework.Revert+framework.AppliedAsOwn+framework.Version("0"), "untrusted")
	tpl.AwaitHistory("1 0 0")
	undo("").Exits(1, "no earlier revision")
	apply(framework.Revert+framework.Version("1")+"adopt: true\n", "first")
	undo("").Exits(1, "operator's rights", "--dry-run")
	second := framework.Revert + framework.Anywhere + framework.Version("2") + "description: Today's.\nretiredVersions: ['0']\n"
	apply(second, "second")
	ns.Instantiate("app", "").Ready()
	tpl.AwaitHistory("1 0 0", "2 1 0", "3 2 1")
	undo("--to-revision=9").Exits(1, `no revision "9"; it has 1, 2, 3`)
	undo("--to-revision=3").Exits(0, "already")
	undo("--to-revision=1 --dry-run").Exits(0, "is retired", "key: untrusted")

	generation := tpl.Field(".metadata.generation")
	printed := undo("--dry-run").Exits(0, "key: first", `version: "1"`, "description: Today's.", "targetNamespaces")
	printed.Without("resourceVersion", "uid", "status", "last-applied", "managedFields", "creationTimestamp")
	tpl.AssertField(".metadata.generation", generation)

	undo("").Exits(0, `revision 2, version "1"`)
	ns.ConfigMap("app").Await(".data.key", "first")
	tpl.AwaitHistory("1 0 0", "3 2 0", "4 1 1")
	ns.CLI(printed.Stdout, "diff -f -").Exits(0, "is unchanged")

	// The next apply takes away what only the restored revision had.
	apply(second, "second")
	tpl.AwaitHistory("1 0 0", "4 1 0", "5 2 1")
	assert.NotContains(t, tpl.Get().Object["spec"], "adopt")
}
