package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	valueConflict = "Ready=False/GeneratedValueConflict"
	livePassword  = "LivePasswordOf24Letters0"
)

// inDefine moves a call into a definition, which makes it another call.
func inDefine(call string) string {
	return `{{ define "moved" }}` + call + "{{ end }}\n" + secretWith("db", `{{ template "moved" }}`)
}

func TestAMovedCallTakesItsLiveValueBack(t *testing.T) {
	for name, edit := range map[string]string{
		"a define": inDefine(randomPassword),
		"a loop":   `{{ range list "db" }}` + "\n" + secretWith("'{{ . }}'", randomPassword) + "{{ end }}",
		"a name":   secretWith("db", `{{ remember "db" (include "moved" .) | quote }}`) + `{{ define "moved" }}{{ randAlphaNum 24 }}{{ end }}`,
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(framework.Revert, secretWith("db", randomPassword))
			password := keyOf(ns, "db")
			ns.Publish(framework.Revert, edit)
			app.Ready()
			assert.Equal(t, password, keyOf(ns, "db"))

			ns.Object("Secret", "db").Patch("stringData: {key: " + livePassword + "}")
			ns.Object("Secret", "db").Await(".data.key", framework.Base64(password))
			assert.NotContains(t, app.Events(), valueLost)
		})
	}
}

func TestAValueThatCannotBeTakenBackIsAConflict(t *testing.T) {
	for name, c := range map[string]struct {
		call, more string
		wayOut     func(app framework.Instance)
	}{
		"a part of a key": {call: "user:{{ randAlphaNum 24 }}", wayOut: func(app framework.Instance) {
			app.Patch("metadata: {annotations: {$P/regenerate: now}}")
		}},
		"a hash": {call: "{{ randAlphaNum 24 | sha256sum | quote }}", wayOut: func(app framework.Instance) {
			app.NS.Object("Secret", "db").Patch("data: {key: null}")
		}},
		"another form": {call: randomToken, wayOut: func(app framework.Instance) { app.NS.Object("Secret", "db").Delete() }},
		"an object in another namespace": {call: randomPassword, more: framework.ConfigMaps("far, namespace: $NS-b"), wayOut: func(app framework.Instance) {
			app.Patch("metadata: {annotations: {$P/regenerate: now}}")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Sibling("b")
			app := ns.Deploy(framework.Revert, secretWith("db", c.call)+c.more)
			password, record := keyOf(ns, "db"), generatedSecrets(app)[0]
			version := record.Version()

			edit := inDefine(c.call) + c.more + framework.ConfigMaps("added")
			ns.Publish(framework.Revert, edit)
			status := app.Reaches(valueConflict, `key "key" of Secret $NS/db`, "remember", "delete the Secret", "regenerate")
			assert.NotContains(t, fmt.Sprint(status), password)
			assert.Equal(t, password, keyOf(ns, "db"))
			assert.Equal(t, version, record.Version())
			ns.ConfigMap("added").AssertAbsent()

			c.wayOut(app)
			app.Ready()
			assert.NotEqual(t, password, keyOf(ns, "db"))
		})
	}
}

func TestDiffForeseesAGeneratedValueConflict(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.Revert, secretWith("db", randomToken))
	ns.Diff(framework.Revert, inDefine(randomToken), "").Exits(1, "would fail", "GeneratedValueConflict", "Secret $NS/db")
}

// loseRecord deletes an instance's record, and edits the instance until the manager has acted on that.
func loseRecord(app framework.Instance, noticed func() bool) {
	app.NS.T.Helper()
	generatedSecrets(app)[0].Remove()
	framework.Eventually(app.NS.T, func() error {
		if noticed() {
			return nil
		}
		app.Patch(fmt.Sprintf("metadata: {labels: {edit: '%d'}}", framework.NextID()))
		app.NS.Settle()
		return errors.New("the manager has not noticed that the record is gone")
	})
}

func TestALostRecordIsRebuiltFromTheLiveSecret(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, "{{ $p := randAlphaNum 24 }}\n"+secretWith("db", "{{ quote $p }}")+secretWith("id", "{{ uuidv4 }}")+
		secretWith("url", "postgres://app:{{ $p }}@db{{ index .instance.labels `edit` }}")+framework.ConfigMap("sum", "{{ sha256sum $p | quote }}"))
	password, id, sum := keyOf(ns, "db"), keyOf(ns, "id"), ns.ConfigMap("sum").Field(".data.key")

	loseRecord(app, func() bool { return len(generatedSecrets(app)) > 0 })
	app.Ready()
	assert.Equal(t, []string{password, id, sum}, []string{keyOf(ns, "db"), keyOf(ns, "id"), ns.ConfigMap("sum").Field(".data.key")})
	assert.Contains(t, keyOf(ns, "url"), password)
}

func TestAnOldRegenerateDoesNotExcuseALostRecord(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, secretWith("db", randomToken))
	ns.Apply(framework.Manifest("TemplateInstance", "name: app, annotations: {$P/regenerate: old}", "spec: {templateRef: {name: app}}"))
	app := ns.Instance("app")
	app.Ready()
	password := keyOf(ns, "db")

	loseRecord(app, func() bool { return app.Field(".status.phase") == "Failed" })
	app.Reaches(valueConflict)
	assert.Equal(t, password, keyOf(ns, "db"))

	app.Patch("metadata: {annotations: {$P/regenerate: new}}")
	app.Ready()
	assert.NotEqual(t, password, keyOf(ns, "db"))
	awaitLossEvent(app, "Secret $NS/db")
}

func TestAnInstanceMadeAgainKeepsItsOrphanedPasswords(t *testing.T) {
	ns := framework.Parallel(t)
	const orphan = ", annotations: {$P/deletion-policy: Orphan}"
	app := ns.Deploy(framework.Revert, secretWith("db"+orphan, randomPassword)+secretWith("token"+orphan, randomToken))
	password, token := keyOf(ns, "db"), keyOf(ns, "token")
	app.Remove()

	ns.Instantiate("app", "").Reaches(valueConflict, "Secret $NS/token")
	assert.Equal(t, token, keyOf(ns, "token"))
	ns.Object("Secret", "token").Remove()
	app.Touch()
	app.Ready()
	assert.Equal(t, password, keyOf(ns, "db"))
}

func TestAdoptionKeepsALivePassword(t *testing.T) {
	for name, body := range map[string]string{
		"a call": secretWith("db", randomPassword),
		"a name": framework.Manifest("Secret", "name: db", "data:\n  key: {{ remember \"db\" (randAlphaNum 24 | b64enc) }}"),
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(framework.SecretWithKey("db", livePassword))
			// By the time that it may adopt the Secret, the instance has recorded a value of its own.
			ns.Publish(framework.Revert, body)
			app := ns.Instantiate("app", "")
			app.Reaches("Ready=False/OwnershipConflict")

			ns.Publish(framework.Revert+"adopt: true\n", body)
			app.Ready()
			assert.Equal(t, livePassword, keyOf(ns, "db"))
			ns.Object("Secret", "db").Patch("stringData: {key: drifted}")
			ns.Object("Secret", "db").Await(".data.key", framework.Base64(livePassword))
		})
	}
}

func TestOnlyTheGeneratorsFormIsTakenFromATenantsSecret(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("db", "Of 24, but with a space."))
	ns.Publish(framework.Revert+"adopt: true\n", secretWith("db", randomPassword))
	app := ns.Instantiate("app", "")
	app.Reaches(valueConflict)
	assert.Empty(t, generatedSecrets(app))

	ns.Publish("sync: {mode: revert, ignoreFields: [data.key]}\nadopt: true\n", secretWith("db", randomPassword))
	app.Ready()
	assert.Equal(t, "Of 24, but with a space.", keyOf(ns, "db"), "an ignored key is not overwritten")
}

func TestAChartsValuesTakeBackAndItsOwnFollowHelmsRule(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("db", livePassword) + framework.SecretWithKey("own", livePassword))
	ns.PublishChart(framework.Revert+"adopt: true\n", framework.ValuesTemplate("password: "+randomPassword)+ns.ServedChart(framework.ChartFiles{
		"templates/all.yaml": secretWith("db", "{{ .Values.password | quote }}") + secretWith("own", randomPassword),
	}))
	app := ns.Instantiate("app", "")
	app.Ready()
	assert.Equal(t, livePassword, keyOf(ns, "db"))
	assert.NotEqual(t, livePassword, keyOf(ns, "own"))
	awaitLossEvent(app, "Secret $NS/own")
}

func TestARestoreWithoutItsRecordGetsNewValuesForWhatCannotBeTakenBack(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(generatorSpec, generatorBody(""))
	first, saved := generatedEntries(ns), saveGenerating(ns)
	app.Remove()

	restoreAll(ns, saved[1:])
	app.Ready()
	for key, value := range generatedEntries(ns) {
		assert.Equal(t, key == "password" || key == "id", value == first[key], key)
	}
	awaitLossEvent(app, `key "cert" of Secret $NS/login`)
}
