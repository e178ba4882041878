package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestSecretValuesAreNeverReported(t *testing.T) {
	t.Parallel()
	const rendered, applied, invalid = "Rendered=False/TemplateExecutionFailed", "Applied=False/ApplyFailed", "ParametersValid=False/InvalidParameter"
	byKey, byField := framework.FromSecretKey("v", "source"), framework.FromObjectField("v", "Secret", "name: source", ".data.key")
	byList := framework.FromObjectField("v", "Secret", "namespace: $NS", ".items[*].data")
	for _, tc := range []struct{ reason, definition, source, body, want, kept string }{
		{"it is exposed", "", byKey, framework.ConfigMap("out", "{{ .parameters.v }}"), "Ready=True/Reconciled", ""},
		{"it is exposed as a field", "", byField, framework.ConfigMap("out", "{{ .parameters.v }}"), "Ready=True/Reconciled", ""},
		{"it names an object", "", byKey, framework.ConfigMaps("'cm-{{ .parameters.v }}!'"), applied, "cm-[redacted]!"},
		{"it has the wrong type", "type: number", byKey, "# nothing", invalid, "is not a number"},
		{"it is no YAML list", "type: array", byKey, "# nothing", invalid, "is not an array"},
		{"it breaks the pattern", "pattern: '^x$'", byKey, "# nothing", invalid, "does not match the pattern"},
		{"the template quotes it", "", byKey, `{{ fail (printf "bad %q here" .parameters.v) }}`, rendered, `bad "[redacted]" here`},
		{"the template encodes it", "", byKey, `{{ fail (printf "bad %s here" (b64enc .parameters.v)) }}`, rendered, "bad [redacted] here"},
		{"the template decodes it", "", byField, `{{ fail (printf "bad %s here" (b64dec .parameters.v)) }}`, rendered, "bad [redacted] here"},
		{"it is in a list", "", byList, `{{ fail (print "bad " .parameters.v) }}`, rendered, "bad [map[key:[redacted]]]"},
		{"the parser quotes it", "", byKey, framework.ConfigMap("out", "*{{ .parameters.v }}"), rendered, "document 1"},
		{"the server quotes it", "", byKey, framework.ConfigMaps("out, labels: {a: '{{ .parameters.v }}!'}"), applied, `"[redacted]!"`},
		{"the server quotes its base64", "", byKey, framework.ConfigMaps("out, labels: {a: '{{ b64enc .parameters.v }}!'}"), applied, `"[redacted]!"`},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			password := fmt.Sprintf("swordfish%d", framework.NextID())
			ns.Apply(framework.SecretWithKey("source", password))
			ns.Publish(framework.Revert+"parameters: [{name: v, exposeInStatus: true, "+tc.definition+"}]", tc.body)
			app := ns.Instantiate("app", framework.Sourced(tc.source))

			status := app.Reaches(tc.want, tc.kept)
			framework.Eventually(t, func() error {
				if len(app.Events()) == 0 {
					return fmt.Errorf("%s has no Event yet", app)
				}
				return nil
			})
			reported := fmt.Sprint(status.Conditions, status.ResolvedParameters) + ns.Kubectl("get", "events", "--output=json")
			for _, form := range []string{password, framework.Base64(password)} {
				assert.NotContains(t, reported, form)
				assert.Empty(t, framework.Cluster.Manager.LogTail(form, 1))
			}
		})
	}
}

func TestOnlySecretValuesAreWithheldFromStatus(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("source", "hidden") + framework.ConfigMap("source", "shown"))
	ns.PublishEcho(framework.Revert, "secret, exposeInStatus: true", "config, exposeInStatus: true", "unexposed")

	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("secret", "source"), framework.FromConfigMapKey("config", "source"), framework.FromConfigMapKey("unexposed", "source")))
	app.Ready()
	assert.JSONEq(t, `[
		{"name": "secret", "valueFrom": {"secretKeyRef": {"name": "source", "key": "key"}}},
		{"name": "config", "valueFrom": {"configMapKeyRef": {"name": "source", "key": "key"}}, "value": "shown"},
		{"name": "unexposed", "valueFrom": {"configMapKeyRef": {"name": "source", "key": "key"}}}
	]`, app.Field(".status.resolvedParameters"))
}

func TestGeneratedValuesAreNeverReported(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMaps("out, labels: {a: '{{ randAlphaNum 20 }}!'}"))
	ns.Instantiate("app", "").Reaches("Applied=False/ApplyFailed", `"[redacted]!"`)
}

func TestHealthQuotesNoSecretValue(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("source", "swordfish"))
	ns.Publish(framework.Revert+"parameters: [{name: v}]", framework.Deployment("name: web", "web", 1, framework.OneContainer))
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "source")))
	app.Ready()
	ns.Object("Deployment", "web").PatchStatus(`status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True", message: swordfish was refused}]}`)
	app.Reaches("Healthy=False/Degraded", "[redacted] was refused")

	// A suspended instance reads no sources, so it cannot tell what to mask.
	app.Patch("spec: {suspend: true}")
	status := app.Reaches("Healthy=False/Degraded", "Deployment $NS/web: see its own status")
	assert.NotContains(t, fmt.Sprint(status.Conditions), "swordfish")
}

func TestHealthOfAFrozenInstanceQuotesNoGeneratedValue(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen, framework.Deployment("name: web, annotations: {token: 't{{ randAlphaNum 20 }}'}", "web", 1, framework.OneContainer))
	app.Touch()
	web := ns.Object("Deployment", "web")
	web.PatchStatus(`status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True", message: ` +
		web.Field(".metadata.annotations.token") + ` was refused}]}`)
	app.Reaches("Healthy=False/Degraded", "t[redacted] was refused")
}
