package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestValueFromReadsEachKindOfSource(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Sibling("b").Apply(framework.ConfigMap("source", "far") + framework.SecretWithKey("source", "far secret"))
	ns.Apply(framework.ConfigMap("source, annotations: {example.com/owner: me}", "near") + framework.SecretWithKey("source", "near secret") +
		framework.ConfigMap("empty", "''") + framework.ConfigMap("count", `"3\n"`) +
		framework.Manifest("ConfigMap", "name: binary", "binaryData: {key: "+framework.Base64("bytes")+"}") +
		framework.Deployment("name: web", "web", 1000000, "[{name: a, image: one}, {name: b, image: two}]"))
	field := func(parameter, path string) string {
		return framework.FromObjectField(parameter, "Deployment", "name: web", path)
	}
	const containers = ".spec.template.spec.containers"

	cases := []struct{ definition, source, want string }{
		{"secret", framework.FromSecretKey("secret", "source"), `"near secret"`},
		{"farSecret", framework.FromSecretKey("farSecret", "source, namespace: $NS-b"), `"far secret"`},
		{"config", framework.FromConfigMapKey("config", "source"), `"near"`},
		{"farConfig", framework.FromConfigMapKey("farConfig", "source, namespace: $NS-b"), `"far"`},
		{"binaryData", framework.FromConfigMapKey("binaryData", "binary"), `"bytes"`},
		{"empty", framework.FromConfigMapKey("empty", "empty") + framework.OrDefault, `""`},
		{"converted, type: number", framework.FromConfigMapKey("converted", "count"), `3`},
		{"nearField", framework.FromObjectField("nearField", "ConfigMap", "name: source", ".data.key"), `"near"`},
		{"farField", framework.FromObjectField("farField", "ConfigMap", "name: source, namespace: $NS-b", ".data.key"), `"far"`},
		{"dotted", framework.FromObjectField("dotted", "ConfigMap", "name: source", ".metadata.annotations['example.com/owner']"), `"me"`},
		{"clusterScoped", framework.FromObjectField("clusterScoped", "Namespace", "name: $NS-b, namespace: ignored", ".status.phase"), `"Active"`},
		{"integer", field("integer", ".spec.replicas"), `1000000`},
		{"structure", field("structure", ".spec.selector"), `{"matchLabels":{"app":"web"}}`},
		{"filtered", field("filtered", containers+`[?(@.name=="b")].image`), `"two"`},
		{"several", field("several", containers+"[*].image"), `["one","two"]`},
		{"asArray, type: array", field("asArray", containers+`[?(@.name=="b")].image`), `["two"]`},
	}
	var definitions, sources []string
	for _, tc := range cases {
		definitions, sources = append(definitions, tc.definition), append(sources, tc.source)
	}
	ns.PublishEcho(framework.Revert, definitions...)
	status := ns.Instantiate("app", framework.Sourced(sources...)).Ready()

	require.Len(t, status.ResolvedParameters, len(cases))
	for i, tc := range cases {
		resolved := status.ResolvedParameters[i]
		assert.Equal(t, tc.want, ns.ConfigMap("app").Field(".data."+resolved.Name), tc.definition)
		assert.NotNil(t, resolved.ValueFrom, tc.definition)
		assert.False(t, resolved.UsedDefault, tc.definition)
	}
	assert.Empty(t, status.MatchedNamespaces)
	assert.Contains(t, framework.Summaries(status.Conditions), "ParameterWatchesActive=True/WatchesActive")
}

func TestSourcedIntegersStayIntegers(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.Deployment("name: web", "web", 1000000, framework.OneContainer))
	ns.Publish("parameters: [{name: one}, {name: all}]",
		framework.ConfigMap("out", `{{ .parameters.one }} {{ printf "%T" .parameters.one }} {{ first .parameters.all }}`))

	ns.Instantiate("app", framework.Sourced(
		framework.FromObjectField("one", "Deployment", "name: web", ".spec.replicas"),
		framework.FromObjectField("all", "Deployment", "namespace: $NS", ".items[*].spec.replicas"),
	)).Ready()
	assert.Equal(t, "1000000 int64 1000000", ns.ConfigMap("out").Field(".data.key"))
}

func TestBinaryValuesArriveIntact(t *testing.T) {
	ns := framework.Parallel(t)
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	want := framework.Base64(string(everyByte))
	ns.Apply(framework.SecretWithKey("source", string(everyByte)) + framework.Manifest("ConfigMap", "name: source", "binaryData: {key: "+want+"}"))
	ns.Publish(framework.Revert+"parameters: [{name: secret}, {name: config, type: string, exposeInStatus: true}]",
		framework.Manifest("Secret", "name: out", "data:\n  secret: {{ b64enc .parameters.secret }}\n  config: {{ b64enc .parameters.config }}"))

	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("secret", "source"), framework.FromConfigMapKey("config", "source")))
	app.Ready()
	out := ns.Object("Secret", "out")
	assert.Equal(t, want, out.Field(".data.secret"))
	assert.Equal(t, want, out.Field(".data.config"))

	ns.Settle()
	sent := ns.RecordRequests()
	app.Touch()
	ns.Settle()
	assert.Empty(t, sent().Lines(), "bytes that status cannot hold are no cause to write it again")

	// As text, these two are the same replacement character.
	for _, value := range []string{"\xfe", "\xff"} {
		ns.Apply(framework.SecretWithKey("source", value))
		out.Await(".data.secret", framework.Base64(value))
	}
}

func TestLargeExposedValuesDoNotBlockStatus(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.ConfigMap("source", strings.Repeat("x", 900_000)))
	ns.Publish("parameters: [{name: a, exposeInStatus: true}, {name: b, exposeInStatus: true}, {name: c, exposeInStatus: true}]",
		framework.ConfigMap("out", "'{{ len .parameters.a }}'"))

	status := ns.Instantiate("app", framework.Sourced(framework.FromConfigMapKey("a", "source"), framework.FromConfigMapKey("b", "source"), framework.FromConfigMapKey("c", "source"))).Ready()
	assert.Equal(t, "900000", ns.ConfigMap("out").Field(".data.key"))
	require.Len(t, status.ResolvedParameters, 3)
	assert.True(t, strings.HasSuffix(status.ResolvedParameters[0].Value, "x…"), "a value that is cut says so")
}

func TestListAlwaysGivesAList(t *testing.T) {
	ns := framework.Parallel(t)
	second, first := ns.Sibling("b"), ns.Sibling("a")
	const mine = ", labels: {listed-by: $NS}"
	second.Apply(framework.ConfigMap("z"+mine, "b/z") + framework.ConfigMap("a"+mine, "b/a") + framework.Manifest("ConfigMap", "name: keyless"+mine, "") + framework.ConfigMap("m", "b/m"))
	first.Apply(framework.ConfigMap("zz"+mine, "a/zz"))
	list := func(parameter, selection, path string) string {
		return framework.FromObjectField(parameter, "ConfigMap", selection, path)
	}
	const labelled, values = "labelSelector: {matchLabels: {listed-by: $NS}}", ".items[*].data.key"

	ns.PublishEcho(framework.Revert, "everywhere", "oneNamespace", "perItem", "single", "filtered", "expression", "none", "noField", "clusterScoped")
	app := ns.Instantiate("app", framework.Sourced(
		list("everywhere", labelled, values),
		list("oneNamespace", "namespace: $NS-b", values),
		list("perItem", "namespace: $NS-b", ".data.key"),
		list("single", "namespace: $NS-a", values),
		list("filtered", "namespace: $NS-b", `.items[?(@.data.key=="b/m")].metadata.name`),
		list("expression", "namespace: $NS-b, labelSelector: {matchExpressions: [{key: listed-by, operator: DoesNotExist}]}", values),
		list("none", "namespace: $NS-absent", values)+framework.OrDefault,
		list("noField", "namespace: $NS-b", ".items[*].data.absent")+framework.OrDefault,
		framework.FromObjectField("clusterScoped", "Namespace", "labelSelector: {matchLabels: {kubernetes.io/metadata.name: $NS-a}}", ".items[*].metadata.name"),
	))
	app.Ready()
	app.Echoes("everywhere", `["a/zz","b/a","b/z"]`)
	app.Echoes("oneNamespace", `["b/a","b/m","b/z"]`)
	app.Echoes("perItem", `["b/a","b/m","b/z"]`)
	app.Echoes("single", `["a/zz"]`)
	app.Echoes("filtered", `["m"]`)
	app.Echoes("expression", `["b/m"]`)
	app.Echoes("none", `[]`)
	app.Echoes("noField", `[]`)
	app.Echoes("clusterScoped", `["$NS-a"]`)

	second.ConfigMap("m").Patch("metadata: {labels: {listed-by: $NS}}")
	second.ConfigMap("z").Patch("metadata: {labels: null}")
	first.ConfigMap("zz").Delete()
	app.Echoes("everywhere", `["b/a","b/m"]`)
	app.Echoes("single", `[]`)
}

func TestNamespaceSelectorFollowsNamespaces(t *testing.T) {
	ns := framework.Parallel(t)
	join := func(suffix string) *framework.Namespace {
		member := ns.Sibling(suffix)
		member.Apply(framework.ConfigMap("source", "from-"+suffix))
		ns.Object("Namespace", member.Name).Patch("metadata: {labels: {team: $NS}}")
		return member
	}
	ns.Sibling("outsider").Apply(framework.ConfigMap("source", "outsider"))
	ns.PublishEcho(framework.Revert, "all")
	app := ns.Instantiate("app", framework.Sourced(framework.FromObjectField("all", "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".items[*].data.key")))
	matches := func(values, namespaces string) {
		t.Helper()
		app.Echoes("all", values)
		app.Await(".status.matchedNamespaces[*]", namespaces)
	}
	app.Reaches("ParametersValid=False/NamespaceSelectorMatchedZero", "all", "team=$NS")

	second, first := join("b"), join("a")
	matches(`["from-a","from-b"]`, "$NS-a $NS-b")

	second.Apply(framework.ConfigMap("source", "edited"))
	matches(`["from-a","edited"]`, "$NS-a $NS-b")

	// The finalizer keeps the namespace terminating, with its labels and its source.
	first.Apply(framework.Manifest("ConfigMap", "name: source, finalizers: ["+framework.ForeignFinalizer+"]", "data: {key: from-a}"))
	ns.Object("Namespace", first.Name).Delete()
	matches(`["edited"]`, "$NS-b")
	first.ConfigMap("source").Patch("metadata: {finalizers: null}")

	ns.Object("Namespace", second.Name).Patch("metadata: {labels: {team: null}}")
	status := app.Reaches("ParametersValid=False/NamespaceSelectorMatchedZero")
	assert.Empty(t, status.MatchedNamespaces)
	ns.ConfigMap("app").AssertAlive()
}

func TestMatchedNamespacesAreCutAtAHundred(t *testing.T) {
	ns := framework.Parallel(t)
	for i := range 101 {
		ns.Apply(framework.Manifest("Namespace", fmt.Sprintf("name: $NS-%03d, labels: {crowd: $NS}", i), ""))
	}
	ns.Apply(framework.ConfigMap("source, namespace: $NS-100", "last"))
	ns.PublishEcho(framework.Frozen, "all")

	app := ns.Instantiate("app", framework.Sourced(framework.FromObjectField("all", "ConfigMap", "namespaceSelector: {matchLabels: {crowd: $NS}}", ".items[*].data.key")))
	assert.Len(t, app.Ready().MatchedNamespaces, 100)
	app.Echoes("all", `["last"]`)
	assert.Contains(t, framework.Cluster.Manager.LogTail("matchedNamespaces", 100), ns.Name+"-100", "the log has the rest")
}
