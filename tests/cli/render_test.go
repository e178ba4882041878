package cli

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	whole = "render -f template.yaml -f instance.yaml -f sources.yaml"

	wholeOutput = `---
apiVersion: v1
data:
  greeting: grüezi
  replicas: "3"
kind: ConfigMap
metadata:
  name: front
  namespace: shop
---
apiVersion: v1
kind: Secret
metadata:
  name: front
  namespace: shop
stringData:
  password: correct-horse
`
)

func TestAnInstanceRendersFromTheObjectsGiven(t *testing.T) {
	f := newFolder(t)
	assert.Equal(t, wholeOutput, f.output(whole))

	var list struct {
		Kind  string
		Items []map[string]any
	}
	require.NoError(t, json.Unmarshal([]byte(f.output(whole+" -o json")), &list))
	assert.Equal(t, "List", list.Kind)
	require.Len(t, list.Items, 2)
	assert.Equal(t, map[string]any{"greeting": "grüezi", "replicas": "3"}, list.Items[0]["data"])
	f.fails(whole+" -o wide", "expected yaml or json")
}

func TestATemplateAloneRendersWithItsDefaults(t *testing.T) {
	f := newFolder(t)
	defaults := map[string]any{"greeting": "héllo", "replicas": "2"}
	assert.Equal(t, defaults, f.data("render -f template.yaml", "ConfigMap platform/web"))
	assert.Equal(t, defaults, f.data("render -f template.yaml -n other", "ConfigMap other/web"))

	f.edit("template.yaml", "  namespace: platform\n", "")
	assert.Equal(t, defaults, f.data("render -f edited.yaml", "ConfigMap default/web"))
	f.write("config", "{apiVersion: v1, kind: Config, current-context: a, clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}],"+
		" contexts: [{name: a, context: {cluster: c, namespace: mine}}]}")
	assert.Equal(t, defaults, f.data("render -f edited.yaml --kubeconfig config", "ConfigMap mine/web"))
	assert.Equal(t, wholeOutput, f.output("render -f edited.yaml -f instance.yaml -f sources.yaml"), "it may be meant for any namespace")

	f.edit("template.yaml", "value: 2", "required: true")
	f.fails("render -f edited.yaml", `edited.yaml:13: Template web: spec.parameters: parameter "replicas": is required`, "--set")
	f.edit("template.yaml", "value: 2", "value: 2\n      required: true")
	assert.Equal(t, defaults, f.data("render -f edited.yaml", "ConfigMap platform/web"))
}

func TestSetGivesAParameterItsValue(t *testing.T) {
	f := newFolder(t)
	assert.Equal(t, map[string]any{"greeting": "a=b,c", "replicas": "5"},
		f.data(whole+" --set replicas=4 --set replicas=5 --set greeting=a=b,c", "ConfigMap shop/front"))
	f.fails(whole+" --set replicas=two", `parameter "replicas": "two" is not a number`)
	f.fails(whole+" --set replica=2", "--set replica: the Template has no such parameter; it declares replicas, greeting, password")
	f.fails(whole+" --set replicas", "expected NAME=VALUE")

	f.write("untyped.yaml", v2alpha1Object("Template", "parameters: [{name: free}, {name: text, value: x}]",
		body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {json: {{ list .parameters.free .parameters.text | toJson | quote }} }}`)))
	for value, want := range map[string]string{"false": `[false,"false"]`, "3": `[3,"3"]`, "1.10": `["1.10","1.10"]`, "[1]": `[[1],"[1]"]`} {
		assert.Equal(t, map[string]any{"json": want}, f.data("render -f untyped.yaml --set free="+value+" --set text="+value, "ConfigMap default/a"))
	}
}

func TestAListIsReadAcrossTheNamespacesGiven(t *testing.T) {
	f := newFolder(t)
	f.write("all.yaml", v2alpha1Object("Template", "parameters: [{name: names, type: array}, {name: spare}]",
		body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {names: {{ join "," .parameters.names | quote }}, spare: {{ .parameters.spare }} }}`))+
		v2alpha1Object("TemplateInstance", "templateRef: {name: a}", "parameters:",
			"- {name: spare, defaultValue: fallback, valueFrom: {secretKeyRef: {name: absent, key: k}}}",
			"- name: names",
			"  valueFrom: {objectFieldRef: {apiVersion: v1, kind: Service, jsonPath: '.items[*].metadata.name',",
			"    namespaceSelector: {matchLabels: {tier: gold}}, labelSelector: {matchLabels: {shown: 'yes'}}}}")+`
{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Namespace, metadata: {name: one, labels: {tier: gold}}},
  {apiVersion: v1, kind: Namespace, metadata: {name: two}},
  {apiVersion: v1, kind: Service, metadata: {name: z, namespace: one, labels: {shown: 'yes'}}},
  {apiVersion: v1, kind: Service, metadata: {name: b, namespace: one, labels: {shown: 'yes'}}},
  {apiVersion: v1, kind: Service, metadata: {name: hidden, namespace: one}},
  {apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: one, labels: {shown: 'yes'}}},
  {apiVersion: v1, kind: Service, metadata: {name: elsewhere, namespace: two, labels: {shown: 'yes'}}}]}`)
	assert.Equal(t, map[string]any{"names": "b,z", "spare": "fallback"}, f.data("render -f all.yaml", "ConfigMap default/a"))
	assert.Contains(t, f.Run("", "render", "-f", "all.yaml").Stderr, `defaultValue stands in for "spare"`)
}

func TestOnlyNamespacedKindsGetANamespace(t *testing.T) {
	f := newFolder(t)
	f.write("kinds.yaml", v2alpha1Object("Template", body(
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}",
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: x.io, scope: Cluster, names: {kind: Wide}}}",
		"{apiVersion: x.io/v1, kind: Wide, metadata: {name: a}}",
		"{apiVersion: x.io/v1, kind: Unknown, metadata: {name: a}}",
		"{apiVersion: v1, kind: Service, metadata: {name: a, namespace: own}}")))
	assert.ElementsMatch(t, []string{"ClusterRole /a", "CustomResourceDefinition /a", "Wide /a", "Unknown here/a", "Service own/a"},
		slices.Collect(maps.Keys(f.objects("render -f kinds.yaml -n here"))))
}

func TestAnErrorNamesItsFileAndLine(t *testing.T) {
	f := newFolder(t)
	for _, c := range []struct{ file, old, replacement, want string }{
		{"template", "kind: Template", "kind: [Template", "edited.yaml:4: invalid YAML"},
		{"template", "kind: Template", "kind: Templet", "edited.yaml:3: Templet web: kind: templates.v2.stakater.com has no Templet"},
		{"template", "name: web", "name: Web", "edited.yaml:5: Template Web: metadata.name: Invalid value"},
		{"template", "  targetNamespaces:", "  targetNamespace:", "edited.yaml:8: Template web: spec.targetNamespace: unknown field"},
		{"template", "type: number", "type: integer", `edited.yaml:14: Template web: spec.parameters[0].type: Unsupported value: "integer"`},
		{"template", "spec:\n", "spec:\n  sync: {mode: off}\n", "edited.yaml:8: Template web: spec.sync.mode: Unsupported value: false"},
		{"template", "value: héllo", "required: true\n      disableOverride: true",
			"edited.yaml:16: Template web: spec.parameters[1]: Invalid value: required and disableOverride cannot both be true"},
		{"template", "spec:\n", "spec:\n  helm: {chart: {repository: {url: 'http://127.0.0.1:1', name: a, version: 1.0.0}}}\n",
			"edited.yaml:7: Template web: spec: Invalid value: set exactly one of gotemplate and helm"},
		{"template", "value: 2", "value: two", `edited.yaml:13: Template web: spec.parameters: parameter "replicas": default "two" is not a number`},
		{"template", "spec:\n", "spec:\n  health:\n    - kind: Bucket\n      healthy: status.isUp()\n", "edited.yaml:10: Template web: spec.health[0].healthy: there is no function isUp"},
		{"template", "greeting | quote", "greeting | quoted", `edited.yaml:27: Template web: template line 7: function "quoted" not defined`},
		{"template", ".parameters.password", ".parameters.pasword", "edited.yaml:34: Template web: for TemplateInstance shop/front: template line 14:"},
		{"template", "kind: Secret", "kind: ConfigMap", "edited.yaml:20: Template web: for TemplateInstance shop/front: rendered document 2"},
		{"template", "literal: [shop]", "literal: [other]", "instance.yaml:5: TemplateInstance front: metadata.namespace: Template platform/web does not serve"},
		{"template", "spec:\n", "spec:\n  applyAs: InstanceServiceAccount\n", "instance.yaml:6: TemplateInstance front: spec.serviceAccountRef:"},
		{"instance", "    name: web", "    name: webb", "edited.yaml:7: TemplateInstance front: spec.templateRef: Template platform/webb is not among the files"},
		{"instance", "name: replicas", "name: size", `edited.yaml:11: TemplateInstance front: spec.parameters: parameter "size": is unknown`},
		{"instance", "name: login", "name: logon",
			`edited.yaml:16: TemplateInstance front: spec.parameters: parameter "password": Secret shop/logon is not among the files`},
		{"instance", ", key: greeting", "", "edited.yaml:15: TemplateInstance front: spec.parameters[1].valueFrom.configMapKeyRef.key: Required value"},
		{"sources", "  name: texts", "\tname: texts", "line 4 is indented with a tab"},
		{"sources", "apiVersion: v1", "apiVersion:\u00a0v1", "line 1 has a no-break space"},
		{"sources", "apiVersion: v1", "```yaml\napiVersion: v1", "line 1 is a Markdown fence"},
		{"sources", "kind: Secret\n", "", "edited.yaml:8: kind is missing"},
	} {
		f.edit(c.file+".yaml", c.old, c.replacement)
		f.fails(strings.Replace(whole, c.file+".yaml", "edited.yaml", 1), c.want)
	}
	f.fails("render -f absent.yaml", "absent.yaml: no such file")
	f.fails("render -f sources.yaml", "the files hold no Template")
	f.fails("render template.yaml", "put -f before each file")
	f.fails("render", "name a file")
	f.fails(whole+" -n other", "instance.yaml:5", "--namespace says other")
	f.edit("template.yaml", "value: 2", "value: 3")
	f.fails(whole+" -f edited.yaml", "edited.yaml:2: Template web: it is also at template.yaml:2")
}

func TestAnErrorHidesWhatCameFromASecret(t *testing.T) {
	f := newFolder(t)
	f.edit("template.yaml", ".parameters.password | quote", `fail (print "bad " .parameters.password)`)
	assert.NotContains(t, f.fails("render -f edited.yaml -f instance.yaml -f sources.yaml", "bad [redacted]"), "correct-horse")
}

func TestTheManagersLimitsHold(t *testing.T) {
	f := newFolder(t)
	f.fails(whole+" --max-objects 1", "more than the limit of 1 objects")
	f.write("endless.yaml", v2alpha1Object("Template", body("{{ range 100000 }}{{ range 100000 }}{{ end }}{{ end }}")))
	f.fails("render -f endless.yaml --render-timeout 100ms", "endless.yaml:5", "exceeded the time limit")
}

func TestRBACPrintsTheOperatorsRole(t *testing.T) {
	f := newFolder(t)
	template := v2alpha1Object("Template", "parameters: [{name: host}]", body(
		"{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: a}}",
		"{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: a}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: view}}"))
	parameters := "parameters: [{name: host, defaultValue: x, valueFrom: {objectFieldRef: {apiVersion: v1, kind: Node, name: a, jsonPath: .a}}}]"
	f.write("a.yaml", template+v2alpha1Object("TemplateInstance", "templateRef: {name: a}", parameters))
	assert.YAMLEq(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "template-operator:a", labels: {templates.v2.stakater.com/aggregate-to-operator: "true"}}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [gateways, httproutes], verbs: [create, delete, get, list, patch, watch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, delete, get, list, patch, watch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [view], verbs: [bind]}`, f.output("render --rbac -f a.yaml"))

	f.write("a.yaml", strings.Replace(template, "spec:\n", "spec:\n  applyAs: InstanceServiceAccount\n", 1)+
		v2alpha1Object("TemplateInstance", "templateRef: {name: a}", "serviceAccountRef: {name: deployer}", parameters))
	assert.YAMLEq(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "template-operator:a", labels: {templates.v2.stakater.com/aggregate-to-operator: "true"}}
rules:
- {apiGroups: [gateway.networking.k8s.io], resources: [gateways, httproutes], verbs: [delete, get, list, patch, watch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [delete, get, list, patch, watch]}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: [deployer], verbs: [impersonate]}`, f.output("render --rbac -f a.yaml"))
}
