package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// guardedSpec blocks the prune of a Secret, and pruneIsHalted is the condition that says so.
const (
	guardedSpec   = framework.Revert + "prune: {maxPercent: 10}\n"
	pruneIsHalted = "Synced=False/PruneBlocked"
)

func TestAValueStaysNewUntilItsEditHasLanded(t *testing.T) {
	moved := func(name, call string) string {
		return `{{ define "moved" }}` + call + "{{ end }}\n" + secretWith(name, `{{ template "moved" }}`)
	}
	for name, c := range map[string]struct {
		call, edited, typo, fails string
		conflicts                 bool
	}{
		"a refused name":  {randomPassword, randomPassword, "Not_A_Name", "Applied=False/ApplyFailed", false},
		"a blocked prune": {randomToken, randomToken, "database", pruneIsHalted, true},
		"a named value":   {randomPassword, `{{ remember "db" (randAlphaNum 24) | quote }}`, "database", pruneIsHalted, false},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(guardedSpec, secretWith("db", c.call))
			password := keyOf(ns, "db")
			ns.Publish(guardedSpec, moved(c.typo, c.edited))
			app.Reaches(c.fails)

			ns.Publish(framework.Revert, moved("db", c.edited))
			if c.conflicts {
				app.Reaches(valueConflict)
			} else {
				app.Ready()
			}
			assert.Equal(t, password, keyOf(ns, "db"))
		})
	}
}

func TestAnOldRegenerateDoesNotExcuseAnEditAfterABlockedOne(t *testing.T) {
	ns := framework.Parallel(t)
	web := framework.ConfigMaps("web")
	ns.Publish(guardedSpec, secretWith("db", randomPassword)+web)
	ns.Apply(framework.Manifest("TemplateInstance", "name: app, annotations: {$P/regenerate: old}", "spec: {templateRef: {name: app}}"))
	app := ns.Instance("app")
	app.Ready()
	password := keyOf(ns, "db")

	ns.Publish(guardedSpec, web)
	app.Reaches(pruneIsHalted)
	ns.Publish(guardedSpec, inDefine(randomPassword)+web)
	app.Ready()
	assert.Equal(t, password, keyOf(ns, "db"))
}

func TestARevertedRenameGivesItsPasswordToNoOtherSecret(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, secretWith("db", randomPassword))
	password := keyOf(ns, "db")
	ns.Publish(framework.Revert, secretWith("Not_A_Name", randomPassword))
	app.Reaches("Applied=False/ApplyFailed")

	ns.Publish(framework.Revert, secretWith("guest", randomPassword)+secretWith("db", randomPassword))
	app.Ready()
	assert.Equal(t, password, keyOf(ns, "db"))
	assert.NotEqual(t, password, keyOf(ns, "guest"))
}

func TestAdoptingASecretChangesNoPasswordInAnother(t *testing.T) {
	const declare, spec = `{{ $p := remember "db" (randAlphaNum 24) }}` + "\n", framework.Revert + "adopt: true\n"
	for name, c := range map[string]struct{ use, named string }{
		"as it is": {"{{ quote $p }}", "Secret $NS/replica"},
		"hashed":   {"{{ sha256sum $p | quote }}", "Secret $NS/db"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(spec, declare+secretWith("db", c.use))
			password := keyOf(ns, "db")

			ns.Apply(framework.SecretWithKey("replica", livePassword))
			ns.Publish(spec, declare+secretWith("db", c.use)+secretWith("replica", "{{ quote $p }}"))
			app.Reaches(valueConflict, c.named)
			assert.Equal(t, []string{password, livePassword}, []string{keyOf(ns, "db"), keyOf(ns, "replica")})
		})
	}
}

func TestARestoreExcusesNoLaterEdit(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, secretWith("db", randomToken))
	secret, instance := ns.Object("Secret", "db").Get(), app.Get()
	app.Remove()
	ns.Restore(secret, "db")
	ns.Restore(instance, "app")
	app.Ready()
	password := keyOf(ns, "db")

	ns.Publish(framework.Revert, inDefine(randomToken))
	app.Reaches(valueConflict)
	assert.Equal(t, password, keyOf(ns, "db"))
}

func TestASecretWhoseAdoptionIsPutOffIsComparedAgain(t *testing.T) {
	ns := framework.Parallel(t)
	const spec, changed = framework.Revert + "adopt: true\n", "ChangedPasswordOf24Chars"
	app := ns.Deploy(spec, framework.ConfigMaps("web"))
	ns.Apply(framework.SecretWithKey("db", livePassword))
	ns.Publish(spec, secretWith("db", randomPassword)+framework.ConfigMap("web", "edited")+framework.RejectedConfigMap("bad"))
	app.Reaches("Applied=False/ApplyFailed")

	ns.Object("Secret", "db").Patch("stringData: {key: " + changed + "}")
	ns.Publish(spec, secretWith("db", randomPassword)+framework.ConfigMap("web", "edited"))
	app.Ready()
	assert.Equal(t, changed, keyOf(ns, "db"))
}
