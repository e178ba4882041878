package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestSecretValuesThatYAMLReshapesAreNeverReported(t *testing.T) {
	t.Parallel()
	const spec = framework.Revert + "parameters: [{name: v}]"
	asData := framework.ConfigMap("out", "{{ .parameters.v }}")
	asLabel := framework.Manifest("ConfigMap", "name: out, labels: {a: {{ .parameters.v }} }", "")
	for _, tc := range []struct{ shape, secret, body, parsed, kept string }{
		{"a map", "{marlin123}", asData, "marlin123", ".data.key: expected string, got [redacted]"},
		{"a list", "[turbot123,x]", asData, "turbot123", ".data.key: expected string, got [redacted]"},
		{"a number", "0x7ABCDEF123", asData, "527154737443", ".data.key: expected string, got [redacted]"},
		{"a field", "{plaice123: x}", framework.Manifest("Service", "name: out", "spec: {{ .parameters.v }}"), "plaice123", ".spec.[redacted]"},
		{"quoted text", `"wrasse\x31!"`, asLabel, "wrasse1", `"[redacted]"`},
		{"two entries", "bream123!,second", asLabel, "bream123", `"[redacted]"`},
	} {
		t.Run(tc.shape, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(framework.SecretWithKey("source", tc.secret))
			ns.Publish(spec, "# nothing")
			app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "source")))
			app.Ready()
			ns.Diff(spec, tc.body, "").Exits(1, tc.kept).Without(tc.parsed)

			ns.Publish(spec, tc.body)
			status := app.Reaches("Applied=False/ApplyFailed")
			app.AwaitEvents("Warning/ApplyFailed")
			assert.Contains(t, framework.Message(status.Conditions, "Ready"), tc.kept)
			assert.NotContains(t, fmt.Sprint(status)+ns.Kubectl("get", "events", "--output=json"), tc.parsed)
			assert.Empty(t, framework.Cluster.Manager.LogTail(tc.parsed, 1))
		})
	}
}

func TestDiffHidesASecretThatBecomesStructure(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + "parameters: [{name: v}]"
	ns.Apply(framework.SecretWithKey("source", "{gurnard123: halibut456}"))
	ns.Publish(spec, "# nothing")
	ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "source"))).Ready()
	ns.Diff(spec, framework.Manifest("ConfigMap", "name: out", "data: {{ .parameters.v }}"), "").
		Exits(1, "create ConfigMap $NS/out", "[redacted]").Without("gurnard123", "halibut456")
}
