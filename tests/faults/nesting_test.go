package faults

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestDepthOutlastsARestartAndTheLossOfEveryMark(t *testing.T) {
	const depth, refused = 8, "Rendered=False/NestingLimitExceeded"
	m := framework.Cluster.RunManager(t)
	ns := framework.NewNamespace(t)
	// A frozen parent neither repairs its child's marks nor renders it again.
	ns.Publish(framework.Frozen, framework.Manifest("TemplateInstance", "name: '{{ .instance.name }}x'", "spec: {templateRef: {name: app}}"))
	at := func(level int) framework.Instance { return ns.Instance(strings.Repeat("x", level+1)) }
	ns.Instantiate("x", "")
	at(depth).Reaches(refused)
	for level := range depth {
		at(level).Ready()
		at(level + 1).Patch("metadata: {finalizers: null, labels: null, annotations: {$P/instance-ref: null, $P/object: null}}")
	}
	at(depth).Patch("spec: {suspend: true}")

	m.Kill()
	require.NoError(t, m.Restart(t.Context()))
	framework.AwaitAdmission(t)
	at(depth).Patch("spec: {suspend: false}")
	at(depth).Reaches(refused)
	at(depth + 1).AssertAbsent()
	deleteAll(t, ns.Name)
}
