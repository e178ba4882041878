package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretValuesAreNeverReported(t *testing.T) {
	t.Parallel()
	const rendered, applied, invalid = "Rendered=False/TemplateExecutionFailed", "Applied=False/ApplyFailed", "ParametersValid=False/InvalidParameter"
	byKey, byField := fromSecretKey("v", "source"), fromObjectField("v", "Secret", "name: source", ".data.key")
	byList := fromObjectField("v", "Secret", "namespace: $NS", ".items[*].data")
	for _, tc := range []struct{ reason, definition, source, body, want, kept string }{
		{"it is exposed", "", byKey, configMap("out", "{{ .parameters.v }}"), "Ready=True/Reconciled", ""},
		{"it is exposed as a field", "", byField, configMap("out", "{{ .parameters.v }}"), "Ready=True/Reconciled", ""},
		{"it names an object", "", byKey, configMaps("'cm-{{ .parameters.v }}!'"), applied, "cm-[redacted]!"},
		{"it has the wrong type", "type: number", byKey, "# nothing", invalid, "is not a number"},
		{"it is no YAML list", "type: array", byKey, "# nothing", invalid, "is not an array"},
		{"it breaks the pattern", "pattern: '^x$'", byKey, "# nothing", invalid, "does not match the pattern"},
		{"the template quotes it", "", byKey, `{{ fail (printf "bad %q here" .parameters.v) }}`, rendered, `bad "[redacted]" here`},
		{"the template encodes it", "", byKey, `{{ fail (printf "bad %s here" (b64enc .parameters.v)) }}`, rendered, "bad [redacted] here"},
		{"the template decodes it", "", byField, `{{ fail (printf "bad %s here" (b64dec .parameters.v)) }}`, rendered, "bad [redacted] here"},
		{"it is in a list", "", byList, `{{ fail (print "bad " .parameters.v) }}`, rendered, "bad [map[key:[redacted]]]"},
		{"the parser quotes it", "", byKey, configMap("out", "*{{ .parameters.v }}"), rendered, "document 1"},
		{"the server quotes it", "", byKey, configMaps("out, labels: {a: '{{ .parameters.v }}!'}"), applied, `"[redacted]!"`},
		{"the server quotes its base64", "", byKey, configMaps("out, labels: {a: '{{ b64enc .parameters.v }}!'}"), applied, `"[redacted]!"`},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			password := fmt.Sprintf("swordfish%d", sequence.Add(1))
			ns.apply(secretWithKey("source", password))
			ns.publish(revert+"parameters: [{name: v, exposeInStatus: true, "+tc.definition+"}]", tc.body)
			app := ns.instantiate("app", sourced(tc.source))

			status := app.reaches(tc.want, tc.kept)
			eventually(t, func() error {
				if len(app.events()) == 0 {
					return fmt.Errorf("%s has no Event yet", app)
				}
				return nil
			})
			reported := fmt.Sprint(status.Conditions, status.ResolvedParameters) + ns.kubectl("get", "events", "--output=json")
			for _, form := range []string{password, encoded(password)} {
				assert.NotContains(t, reported, form)
				assert.Empty(t, manager.LogTail(form, 1))
			}
		})
	}
}

func TestOnlySecretValuesAreWithheldFromStatus(t *testing.T) {
	ns := parallel(t)
	ns.apply(secretWithKey("source", "hidden") + configMap("source", "shown"))
	ns.publishEcho(revert, "secret, exposeInStatus: true", "config, exposeInStatus: true", "unexposed")

	app := ns.instantiate("app", sourced(fromSecretKey("secret", "source"), fromConfigMapKey("config", "source"), fromConfigMapKey("unexposed", "source")))
	app.ready()
	assert.JSONEq(t, `[
		{"name": "secret", "valueFrom": {"secretKeyRef": {"name": "source", "key": "key"}}},
		{"name": "config", "valueFrom": {"configMapKeyRef": {"name": "source", "key": "key"}}, "value": "shown"},
		{"name": "unexposed", "valueFrom": {"configMapKeyRef": {"name": "source", "key": "key"}}}
	]`, app.field(".status.resolvedParameters"))
}

func TestGeneratedValuesAreNeverReported(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert, configMaps("out, labels: {a: '{{ randAlphaNum 20 }}!'}"))
	ns.instantiate("app", "").reaches("Applied=False/ApplyFailed", `"[redacted]!"`)
}

func TestHealthQuotesNoSecretValue(t *testing.T) {
	ns := parallel(t)
	ns.apply(secretWithKey("source", "swordfish"))
	ns.publish(revert+"parameters: [{name: v}]", deployment("name: web", "web", 1, oneContainer))
	app := ns.instantiate("app", sourced(fromSecretKey("v", "source")))
	app.ready()
	ns.object("Deployment", "web").patchStatus(`status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True", message: swordfish was refused}]}`)
	app.reaches("Healthy=False/Degraded", "[redacted] was refused")

	// A suspended instance reads no sources, so it cannot tell what to mask.
	app.patch("spec: {suspend: true}")
	status := app.reaches("Healthy=False/Degraded", "Deployment $NS/web: see its own status")
	assert.NotContains(t, fmt.Sprint(status.Conditions), "swordfish")
}

func TestHealthOfAFrozenInstanceQuotesNoGeneratedValue(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(frozen, deployment("name: web, annotations: {token: 't{{ randAlphaNum 20 }}'}", "web", 1, oneContainer))
	app.touch()
	web := ns.object("Deployment", "web")
	web.patchStatus(`status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True", message: ` +
		web.field(".metadata.annotations.token") + ` was refused}]}`)
	app.reaches("Healthy=False/Degraded", "t[redacted] was refused")
}
