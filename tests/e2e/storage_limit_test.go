package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestWhatIsStoredForANamespaceIsBounded(t *testing.T) {
	const refused, flag = "Applied=False/StorageLimitReached", "--max-stored-per-namespace"
	secret := func(length string) string {
		return framework.Manifest("Secret", "name: '{{ .instance.name }}'", "stringData:\n  key: {{ randAlphaNum "+length+" | quote }}")
	}
	// padded returns a body whose revision takes a little more than this many KiB, compressed.
	padded := func(kib int, value string) string {
		noise := make([]byte, kib<<10)
		_, _ = rand.Read(noise) // It never fails.
		return "{{/* " + base64.StdEncoding.EncodeToString(noise) + " */}}\n" + framework.SettingsFleet(value)
	}
	ns := framework.Serial(t)
	over := framework.NewNamespace(t)
	instantiate := func(template string) framework.Instance {
		over.Apply(framework.Manifest("TemplateInstance", "name: "+template, "spec: {templateRef: {name: "+template+"}}"))
		return over.Instance(template)
	}
	over.Deploy(framework.Revert, secret("20000"))
	password := over.Object("Secret", "app").Field(".data.key")
	ns.TerminateManager()
	ns.StartManager(flag + "=16Ki")

	// A namespace that is past the limit keeps what it has, and gets no more of any kind.
	over.Object("Secret", "app").Patch("data: {key: " + framework.Base64("drifted") + "}")
	over.Object("Secret", "app").Await(".data.key", password)
	over.PublishAs("small", framework.Revert, secret("24"))
	instantiate("small").Reaches(refused, "namespace "+over.Name, "16 KiB", flag)
	over.Object("Secret", "small").AssertAbsent()
	over.Apply(framework.Manifest("Template", "name: chart", "spec:\n  helm:\n"+
		framework.Indent(framework.Indent(over.ServedChart(framework.ChartFiles{
			"templates/login.yaml": framework.Manifest("Secret", "name: login", "stringData:\n  key: {{ randAlphaNum 24 }}"),
		})))))
	instantiate("chart").Reaches(refused, flag)

	// Another namespace has room for two revisions. A third gets the room of the one that nobody is on.
	paused := framework.Staged("paused: true")
	tpl := ns.Publish(paused, padded(6, "first"))
	ns.InstantiateFleet(1)
	tpl.AwaitCounts(framework.AllHealthy(1))
	ns.Publish(paused, padded(6, "second")).Reaches(rolloutPaused)
	ns.Publish(paused, padded(6, "third")).Reaches(rolloutPaused)
	tpl.AwaitStoredRevisions(2)
	ns.Publish(framework.Staged(""), padded(12, "too large")).Reaches(rolloutHalted, "namespace $NS ", flag)
	ns.Instantiate("newcomer", "").Reaches(framework.RolloutPending)
	ns.ConfigMap("newcomer").AssertField(".data.key", "first")
	ns.ConfigMap("app-000").AssertField(".data.key", "first")
	ns.Publish(framework.Staged(""), framework.SettingsFleet("small")).Reaches(rolloutComplete)

	// A history that does not fit says so, and a lower limit makes room.
	ns.Publish(framework.Revert+framework.Version("1"), padded(9, "first")).Await(".status.versions[*].version", "1")
	ns.Publish(framework.Revert+framework.Version("2"), padded(9, "second")).Reaches("HistoryStored=False/StorageLimitReached", flag, "revisionHistoryLimit")
	ns.ConfigMap("app-000").Await(".data.key", "second")
	tpl.Patch("spec: {revisionHistoryLimit: 1}")
	tpl.AwaitHistory("2 2 2")
	assert.Empty(t, framework.Message(tpl.Reaches("Valid=True/ValidationSucceeded").Conditions, "HistoryStored"))

	// Room that is freed is used.
	over.Instance("app").Remove()
	over.Instance("small").Touch()
	over.Instance("small").Ready()
}
