package e2e

import (
	"encoding/base64"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	randomPassword = "{{ randAlphaNum 24 | quote }}"
	// randomToken gives a value that is never taken back from a live Secret, so only the record can keep it.
	randomToken = "{{ randBytes 24 | quote }}"
	valueLost   = "Warning/GeneratedValueChanged"
)

// secretWith returns a Secret whose entry "key" is given.
func secretWith(name, value string) string {
	return framework.Manifest("Secret", "name: "+name, "stringData:\n  key: "+value)
}

// keyOf returns the entry "key" of a live Secret.
func keyOf(ns *framework.Namespace, name string) string {
	ns.T.Helper()
	value, err := base64.StdEncoding.DecodeString(ns.Object("Secret", name).Field(".data.key"))
	require.NoError(ns.T, err)
	require.NotEmpty(ns.T, value)
	return string(value)
}

func TestARevertedEditKeepsItsPasswords(t *testing.T) {
	web, rejected := framework.ConfigMaps("web"), framework.RejectedConfigMap("bad")
	original := secretWith("db", randomToken) + web
	for name, c := range map[string]struct {
		spec    string
		edits   []string
		reaches string
	}{
		"a blocked prune":           {"prune: {maxPercent: 10}\n", []string{web}, "Synced=False/PruneBlocked"},
		"a refused apply":           {"", []string{web + rejected}, "Applied=False/ApplyFailed"},
		"a halted rollout":          {"rollout: {}\n", []string{web + rejected}, "Applied=False/ApplyFailed"},
		"new arguments, refused":    {"", []string{secretWith("db", "{{ randBytes 32 | quote }}") + web + rejected}, "Applied=False/ApplyFailed"},
		"one refusal after another": {"", []string{web + rejected, framework.ConfigMap("web", "{{ uuidv4 }}") + rejected}, "Applied=False/ApplyFailed"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(framework.Revert+c.spec, original)
			password := keyOf(ns, "db")
			for _, edit := range c.edits {
				tpl := ns.Publish(framework.Revert+c.spec, edit)
				app.Await(".status.resolvedTemplateRef.generation", tpl.Field(".metadata.generation"))
				app.Reaches(c.reaches)
			}

			ns.Publish(framework.Revert+c.spec, original)
			app.Ready()
			assert.Equal(t, password, keyOf(ns, "db"))
			assert.NotContains(t, app.Events(), valueLost)
		})
	}
}

func TestARevertedEditKeepsAChartsOwnPasswords(t *testing.T) {
	ns := framework.Parallel(t)
	helm := ns.ServedChart(framework.ChartFiles{
		"templates/all.yaml": "{{ if .Values.db }}\n" + secretWith("db", randomPassword) + "{{ end }}\n" + framework.ConfigMap("web", "{{ .Release.IsInstall | quote }}"),
	})
	const spec = framework.Revert + "prune: {maxPercent: 10}\n"
	ns.PublishChart(spec, helm+framework.ValuesTemplate("db: true"))
	app := ns.Instantiate("app", "")
	app.Ready()
	password := keyOf(ns, "db")

	ns.PublishChart(spec, helm+framework.ValuesTemplate("db: false"))
	app.Reaches("Synced=False/PruneBlocked")
	ns.PublishChart(spec, helm+framework.ValuesTemplate("db: true"))
	app.Ready()
	assert.Equal(t, password, keyOf(ns, "db"))
	assert.NotContains(t, app.Events(), valueLost)

	ns.PublishChart(spec, helm+framework.ValuesTemplate("{db: true, other: 1}"))
	app.Ready()
	assert.NotEqual(t, password, keyOf(ns, "db"), "an upgrade that lands follows Helm's rule")
	awaitLossEvent(app, `replaced the generated value in key "key" of Secret $NS/db`)
}

func TestARefusedRotationCanBeWithdrawn(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, secretWith("db", randomToken)+"immutable: true\n")
	password := keyOf(ns, "db")

	app.Patch("metadata: {annotations: {$P/regenerate: first}}")
	app.Reaches("Applied=False/ApplyFailed", "immutable")
	app.Patch("metadata: {annotations: {$P/regenerate: null}}")
	app.Ready()
	assert.Equal(t, password, keyOf(ns, "db"))
}

func TestARefusedChangeOfPublisherForgetsAndRevealsNothing(t *testing.T) {
	ns := framework.Parallel(t)
	tenant := ns.Sibling("b")
	const declare = "{{ $admin := randBytes 24 }}\n"
	ns.Publish(framework.Revert+framework.Anywhere, declare+secretWith("admin, namespace: $NS", "{{ quote $admin }}"))
	app := tenant.Instantiate("app", "")
	app.Ready()
	admin := keyOf(ns, "admin")

	tenant.PublishAs("own", framework.Revert+"prune: {maxPercent: 10}\n", declare+secretWith("loot", "{{ quote $admin }}"))
	app.Patch("spec: {templateRef: {name: own, namespace: $NS-b}}")
	app.Reaches("Synced=False/PruneBlocked")
	app.Patch("metadata: {labels: {render: again}}")
	ns.Settle()
	assert.NotEqual(t, admin, keyOf(tenant, "loot"))

	app.Patch("spec: {templateRef: {name: app, namespace: $NS}}")
	app.Ready()
	assert.Equal(t, admin, keyOf(ns, "admin"))
}

func TestRememberKeepsAValueWhereverItsCallMoves(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, secretWith("db", randomToken))
	password := keyOf(ns, "db")

	const remembered = `{{ remember "db" (randBytes 24) | quote }}`
	ns.Publish(framework.Revert, secretWith("db", remembered))
	app.Ready()
	assert.Equal(t, password, keyOf(ns, "db"), "wrapping a call keeps its value")

	ns.Publish(framework.Revert, `{{ define "password" }}`+remembered+"{{ end }}\n"+secretWith("guest", randomToken)+
		`{{ range list "primary" "replica" }}`+"\n"+secretWith("'{{ . }}'", `{{ template "password" }}`)+"{{ end }}")
	app.Ready()
	assert.Equal(t, []string{password, password}, []string{keyOf(ns, "primary"), keyOf(ns, "replica")})
	assert.NotEqual(t, password, keyOf(ns, "guest"))
	assert.NotContains(t, app.Events(), valueLost, "the value has followed its Secret")
}

func TestAValueDoesNotMoveToAnotherObjectOnAGuess(t *testing.T) {
	guest := secretWith("guest", randomPassword)
	for name, edit := range map[string]string{
		"a rename below a new Secret":        guest + secretWith("database", randomPassword),
		"a call that moves into a define":    `{{ define "p" }}` + randomPassword + "{{ end }}\n" + guest + secretWith("db", `{{ template "p" }}`),
		"a call that gives way to a literal": guest + secretWith("db", "literal"),
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(framework.Revert, secretWith("db", randomPassword))
			password := keyOf(ns, "db")
			ns.Publish(framework.Revert, edit)
			app.Ready()
			assert.NotEqual(t, password, keyOf(ns, "guest"))
		})
	}
}

// awaitLossEvent waits for a Warning Event on a lost value, whose note has each fragment.
func awaitLossEvent(app framework.Instance, fragments ...string) {
	ns := app.NS
	ns.T.Helper()
	var notes string
	framework.Eventually(ns.T, func() error {
		notes = ns.Kubectl("get", "events", "--field-selector=type=Warning,reason=GeneratedValueChanged", "--output=jsonpath={.items[*].message}")
		if notes == "" {
			return errors.New("no Event tells of a lost value")
		}
		return nil
	})
	for _, fragment := range fragments {
		assert.Contains(ns.T, notes, ns.Expand(fragment))
	}
}

func TestDiffAndAnEventTellOfEachValueThatIsLost(t *testing.T) {
	ns := framework.Parallel(t)
	unaffected := secretWith("steady", "{{ uuidv4 }}")
	app := ns.Deploy(framework.Revert, unaffected+secretWith("longer", randomPassword)+secretWith("gone", randomToken)+
		secretWith("hashed", "{{ randAlpha 20 | sha256sum | quote }}")+framework.ConfigMap("id", "{{ randNumeric 20 | quote }}"))
	password := keyOf(ns, "longer")

	edit := unaffected + secretWith("longer", "{{ randAlphaNum 32 | quote }}") +
		secretWith("hashed", "{{ randAlpha 21 | sha256sum | quote }}") + framework.ConfigMap("id", "fixed")
	ns.Diff(framework.Revert, edit, "").Exits(1,
		`replace the generated value in key "key" of Secret $NS/longer`,
		`drop the generated value in key "key" of Secret $NS/gone`,
		`replace what may be a generated value in key "key" of Secret $NS/hashed`,
		`replace the generated value in ConfigMap $NS/id`,
		`replace the generated value in key "key" of Secret longer`,
	).Without("steady", password)

	ns.Publish(framework.Revert, edit)
	app.Ready()
	assert.Len(t, keyOf(ns, "longer"), 32)
	awaitLossEvent(app, `replaced the generated value in key "key" of Secret $NS/longer`, `dropped the generated value in key "key" of Secret $NS/gone`,
		"Secret $NS/hashed", "ConfigMap $NS/id")
}
