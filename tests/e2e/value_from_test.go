package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValueFromReadsEachKindOfSource(t *testing.T) {
	ns := parallel(t)
	ns.sibling("b").apply(configMap("source", "far") + secretWithKey("source", "far secret"))
	ns.apply(configMap("source, annotations: {example.com/owner: me}", "near") + secretWithKey("source", "near secret") +
		configMap("empty", "''") + configMap("count", `"3\n"`) +
		manifest("ConfigMap", "name: binary", "binaryData: {key: "+encoded("bytes")+"}") +
		deployment("name: web", "web", 1000000, "[{name: a, image: one}, {name: b, image: two}]"))
	field := func(parameter, path string) string {
		return fromObjectField(parameter, "Deployment", "name: web", path)
	}
	const containers = ".spec.template.spec.containers"

	cases := []struct{ definition, source, want string }{
		{"secret", fromSecretKey("secret", "source"), `"near secret"`},
		{"farSecret", fromSecretKey("farSecret", "source, namespace: $NS-b"), `"far secret"`},
		{"config", fromConfigMapKey("config", "source"), `"near"`},
		{"farConfig", fromConfigMapKey("farConfig", "source, namespace: $NS-b"), `"far"`},
		{"binaryData", fromConfigMapKey("binaryData", "binary"), `"bytes"`},
		{"empty", fromConfigMapKey("empty", "empty") + orDefault, `""`},
		{"converted, type: number", fromConfigMapKey("converted", "count"), `3`},
		{"nearField", fromObjectField("nearField", "ConfigMap", "name: source", ".data.key"), `"near"`},
		{"farField", fromObjectField("farField", "ConfigMap", "name: source, namespace: $NS-b", ".data.key"), `"far"`},
		{"dotted", fromObjectField("dotted", "ConfigMap", "name: source", ".metadata.annotations['example.com/owner']"), `"me"`},
		{"clusterScoped", fromObjectField("clusterScoped", "Namespace", "name: $NS-b, namespace: ignored", ".status.phase"), `"Active"`},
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
	ns.publishEcho(revert, definitions...)
	status := ns.instantiate("app", sourced(sources...)).ready()

	require.Len(t, status.ResolvedParameters, len(cases))
	for i, tc := range cases {
		resolved := status.ResolvedParameters[i]
		assert.Equal(t, tc.want, ns.configMap("app").field(".data."+resolved.Name), tc.definition)
		assert.NotNil(t, resolved.ValueFrom, tc.definition)
		assert.False(t, resolved.UsedDefault, tc.definition)
	}
	assert.Empty(t, status.MatchedNamespaces)
	assert.Contains(t, summaries(status.Conditions), "ParameterWatchesActive=True/WatchesActive")
}

func TestSourcedIntegersStayIntegers(t *testing.T) {
	ns := parallel(t)
	ns.apply(deployment("name: web", "web", 1000000, oneContainer))
	ns.publish("parameters: [{name: one}, {name: all}]",
		configMap("out", `{{ .parameters.one }} {{ printf "%T" .parameters.one }} {{ first .parameters.all }}`))

	ns.instantiate("app", sourced(
		fromObjectField("one", "Deployment", "name: web", ".spec.replicas"),
		fromObjectField("all", "Deployment", "namespace: $NS", ".items[*].spec.replicas"),
	)).ready()
	assert.Equal(t, "1000000 int64 1000000", ns.configMap("out").field(".data.key"))
}

func TestBinaryValuesArriveIntact(t *testing.T) {
	ns := parallel(t)
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	want := encoded(string(everyByte))
	ns.apply(secretWithKey("source", string(everyByte)) + manifest("ConfigMap", "name: source", "binaryData: {key: "+want+"}"))
	ns.publish(revert+"parameters: [{name: secret}, {name: config, type: string, exposeInStatus: true}]",
		manifest("Secret", "name: out", "data:\n  secret: {{ b64enc .parameters.secret }}\n  config: {{ b64enc .parameters.config }}"))

	app := ns.instantiate("app", sourced(fromSecretKey("secret", "source"), fromConfigMapKey("config", "source")))
	app.ready()
	out := ns.object("Secret", "out")
	assert.Equal(t, want, out.field(".data.secret"))
	assert.Equal(t, want, out.field(".data.config"))

	ns.settle()
	sent := ns.record()
	app.touch()
	ns.settle()
	assert.Empty(t, sent().lines(), "bytes that status cannot hold are no cause to write it again")

	// As text, these two are the same replacement character.
	for _, value := range []string{"\xfe", "\xff"} {
		ns.apply(secretWithKey("source", value))
		out.await(".data.secret", encoded(value))
	}
}

func TestLargeExposedValuesDoNotBlockStatus(t *testing.T) {
	ns := parallel(t)
	ns.apply(configMap("source", strings.Repeat("x", 900_000)))
	ns.publish("parameters: [{name: a, exposeInStatus: true}, {name: b, exposeInStatus: true}, {name: c, exposeInStatus: true}]",
		configMap("out", "'{{ len .parameters.a }}'"))

	status := ns.instantiate("app", sourced(fromConfigMapKey("a", "source"), fromConfigMapKey("b", "source"), fromConfigMapKey("c", "source"))).ready()
	assert.Equal(t, "900000", ns.configMap("out").field(".data.key"))
	require.Len(t, status.ResolvedParameters, 3)
	assert.True(t, strings.HasSuffix(status.ResolvedParameters[0].Value, "x…"), "a value that is cut says so")
}

func TestListAlwaysGivesAList(t *testing.T) {
	ns := parallel(t)
	second, first := ns.sibling("b"), ns.sibling("a")
	const mine = ", labels: {listed-by: $NS}"
	second.apply(configMap("z"+mine, "b/z") + configMap("a"+mine, "b/a") + manifest("ConfigMap", "name: keyless"+mine, "") + configMap("m", "b/m"))
	first.apply(configMap("zz"+mine, "a/zz"))
	list := func(parameter, selection, path string) string {
		return fromObjectField(parameter, "ConfigMap", selection, path)
	}
	const labelled, values = "labelSelector: {matchLabels: {listed-by: $NS}}", ".items[*].data.key"

	ns.publishEcho(revert, "everywhere", "oneNamespace", "perItem", "single", "filtered", "expression", "none", "noField", "clusterScoped")
	app := ns.instantiate("app", sourced(
		list("everywhere", labelled, values),
		list("oneNamespace", "namespace: $NS-b", values),
		list("perItem", "namespace: $NS-b", ".data.key"),
		list("single", "namespace: $NS-a", values),
		list("filtered", "namespace: $NS-b", `.items[?(@.data.key=="b/m")].metadata.name`),
		list("expression", "namespace: $NS-b, labelSelector: {matchExpressions: [{key: listed-by, operator: DoesNotExist}]}", values),
		list("none", "namespace: $NS-absent", values)+orDefault,
		list("noField", "namespace: $NS-b", ".items[*].data.absent")+orDefault,
		fromObjectField("clusterScoped", "Namespace", "labelSelector: {matchLabels: {kubernetes.io/metadata.name: $NS-a}}", ".items[*].metadata.name"),
	))
	app.ready()
	app.echoes("everywhere", `["a/zz","b/a","b/z"]`)
	app.echoes("oneNamespace", `["b/a","b/m","b/z"]`)
	app.echoes("perItem", `["b/a","b/m","b/z"]`)
	app.echoes("single", `["a/zz"]`)
	app.echoes("filtered", `["m"]`)
	app.echoes("expression", `["b/m"]`)
	app.echoes("none", `[]`)
	app.echoes("noField", `[]`)
	app.echoes("clusterScoped", `["$NS-a"]`)

	second.configMap("m").patch("metadata: {labels: {listed-by: $NS}}")
	second.configMap("z").patch("metadata: {labels: null}")
	first.configMap("zz").delete()
	app.echoes("everywhere", `["b/a","b/m"]`)
	app.echoes("single", `[]`)
}

func TestNamespaceSelectorFollowsNamespaces(t *testing.T) {
	ns := parallel(t)
	join := func(suffix string) *namespace {
		member := ns.sibling(suffix)
		member.apply(configMap("source", "from-"+suffix))
		ns.object("Namespace", member.name).patch("metadata: {labels: {team: $NS}}")
		return member
	}
	ns.sibling("outsider").apply(configMap("source", "outsider"))
	ns.publishEcho(revert, "all")
	app := ns.instantiate("app", sourced(fromObjectField("all", "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".items[*].data.key")))
	matches := func(values, namespaces string) {
		t.Helper()
		app.echoes("all", values)
		app.await(".status.matchedNamespaces[*]", namespaces)
	}
	app.reaches("ParametersValid=False/NamespaceSelectorMatchedZero", "all", "team=$NS")

	second, first := join("b"), join("a")
	matches(`["from-a","from-b"]`, "$NS-a $NS-b")

	second.apply(configMap("source", "edited"))
	matches(`["from-a","edited"]`, "$NS-a $NS-b")

	// The finalizer keeps the namespace terminating, with its labels and its source.
	first.apply(manifest("ConfigMap", "name: source, finalizers: ["+foreignFinalizer+"]", "data: {key: from-a}"))
	ns.object("Namespace", first.name).delete()
	matches(`["edited"]`, "$NS-b")
	first.configMap("source").patch("metadata: {finalizers: null}")

	ns.object("Namespace", second.name).patch("metadata: {labels: {team: null}}")
	status := app.reaches("ParametersValid=False/NamespaceSelectorMatchedZero")
	assert.Empty(t, status.MatchedNamespaces)
	ns.configMap("app").assertAlive()
}

func TestMatchedNamespacesAreCutAtAHundred(t *testing.T) {
	ns := parallel(t)
	for i := range 101 {
		ns.apply(manifest("Namespace", fmt.Sprintf("name: $NS-%03d, labels: {crowd: $NS}", i), ""))
	}
	ns.apply(configMap("source, namespace: $NS-100", "last"))
	ns.publishEcho(frozen, "all")

	app := ns.instantiate("app", sourced(fromObjectField("all", "ConfigMap", "namespaceSelector: {matchLabels: {crowd: $NS}}", ".items[*].data.key")))
	assert.Len(t, app.ready().MatchedNamespaces, 100)
	app.echoes("all", `["last"]`)
	assert.Contains(t, manager.LogTail("matchedNamespaces", 100), ns.name+"-100", "the log has the rest")
}
