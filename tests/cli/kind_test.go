package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const kindTemplate = `apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: web, namespace: platform}
spec:
  api: {group: platform.example.com, kind: WebApp, plural: sites}
  instantiableBy: Kind
  version: "2"
  targetNamespaces: {explicit: {allow: {literal: [shop, blog, platform]}}}
  parameters:
    - {name: image, type: string, required: true, aliases: [img]}
    - {name: replicas, type: number, value: 2, schema: {type: integer, minimum: 1}}
    - {name: debug, type: bool, value: false, deprecated: It does nothing.}
  gotemplate: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: {{ .instance.name | quote }}}
    data: {key: "{{ .parameters.image }} {{ .parameters.replicas }} {{ index .instance.labels "team" }}"}
  status:
    fields:
      - {path: url, value: "https://{{ .instance.name }}"}
      - {path: pods.wanted, type: int, value: "{{ .parameters.replicas }}"}
`

// webApp returns an object of kindTemplate's kind, with the lines of its spec from line 5 on.
func webApp(name string, spec ...string) string {
	return "apiVersion: platform.example.com/v1\nkind: WebApp\nmetadata: {name: " + name + ", namespace: shop, labels: {team: a}}\nspec:\n  " +
		strings.Join(spec, "\n  ") + "\n---\n"
}

func newKindFolder(t *testing.T) *folder {
	f := newFolder(t)
	f.write("kind/template.yaml", kindTemplate)
	f.write("kind/app.yaml", webApp("store", `image: "shop:1"`, "replicas: 3"))
	f.write("v1.yaml", strings.NewReplacer(`version: "2"`, `version: "1"`, "name: replicas, type: number, value: 2", "name: size, type: number, value: 5",
		".replicas", ".size").Replace(kindTemplate))
	return f
}

func TestRenderTakesATypedObjectAsAnInstance(t *testing.T) {
	f := newKindFolder(t)
	key := func(args string) any {
		return f.data("render "+args, "ConfigMap shop/store").(map[string]any)["key"]
	}
	assert.Equal(t, "shop:1 3 a", key("-f kind"), "it comes before its Template, which sees its name and labels")
	assert.Equal(t, f.output("render -f kind"), f.Run(kindTemplate+"---\n"+f.read("kind/app.yaml"), "render", "-f", "-").Stdout)
	windows := "\ufeff" + strings.ReplaceAll(f.read("kind/app.yaml")+kindTemplate, "\n", "\r\n")
	assert.Equal(t, f.output("render -f kind"), f.Run(windows, "render", "-f", "-").Stdout)

	f.write("bare.yaml", webApp("store"))
	assert.Equal(t, "set 2 a", key("-f bare.yaml -f kind/template.yaml --set image=set"))
	f.write("pinned.yaml", webApp("store", "img: old", "size: 7", `instance: {version: "1"}`))
	assert.Equal(t, "old 7 a", key("-f v1.yaml -f pinned.yaml -f kind/template.yaml"), "the schema keeps the fields of every version")
	f.write("debug.yaml", webApp("store", "image: a", "debug: true"))
	f.warns("render -f kind/template.yaml -f debug.yaml", "debug.yaml:6: WebApp store: spec.debug:", "It does nothing.")

	f.write("anywhere.yaml", strings.NewReplacer(", namespace: platform", "", "targetNamespaces", "#").Replace(kindTemplate))
	f.edit("kind/app.yaml", ", namespace: shop", "")
	assert.Contains(t, f.objects("render -f edited.yaml -f anywhere.yaml -n blog"), "ConfigMap blog/store")
	f.edit("kind/app.yaml", "namespace: shop", "namespace: blog")
	assert.Len(t, f.objects("render -f edited.yaml -f anywhere.yaml -f kind/app.yaml"), 2, "a Template without a namespace may be in either")
}

func TestRenderRefusesABadTypedObject(t *testing.T) {
	f := newKindFolder(t)
	good := webApp("a", "image: x")
	for text, want := range map[string]string{
		webApp("a", "image: x", "replicas: 0"):                        "bad.yaml:6: WebApp a: spec.replicas: ",
		webApp("a", "image: x", "replicaz: 1"):                        "bad.yaml:6: WebApp a: spec.replicaz: unknown field",
		webApp("a", "image: x", `"\e[31m": 1`):                        "WebApp a: spec.\ufffd[31m: unknown field",
		webApp("a", "image: 1"):                                       "bad.yaml:5: WebApp a: spec.image: ",
		webApp("a", "replicas: 1"):                                    "bad.yaml:4: WebApp a: spec.image: ",
		webApp("A_", "image: x"):                                      "bad.yaml:3: WebApp A_: metadata.name: ",
		strings.Replace(good, "labels:", "label:", 1):                 "bad.yaml:3: WebApp a: metadata.label: unknown field",
		webApp("a", "image: x", "size: 1"):                            "bad.yaml:6: WebApp a: spec.size: ",
		webApp("a", "image: x", `instance: {version: "9"}`):           "bad.yaml:6: WebApp a: spec.instance.version: VersionNotFound",
		strings.Replace(good, "shop", "other", 1):                     "bad.yaml:3: WebApp a: metadata.namespace: Template platform/web does not serve namespace other",
		strings.Replace(good, "/v1", "/v2", 1):                        "bad.yaml:1: WebApp a: apiVersion: Template web publishes WebApp only in platform.example.com/v1",
		strings.Replace(good, "WebApp", "Webapp", 1):                  "bad.yaml:2: Webapp a: kind: it is not rendered, since no Template among the files publishes Webapp.platform.example.com, only WebApp.",
		strings.Replace(kindTemplate, "name: web,", "name: twin,", 1): "bad.yaml:5: Template twin: spec.api: CRDConflict: Template web at v1.yaml:5 publishes WebApp",

		webApp("a", "image: x", "instance: {dependsOn: [{kind: WebApp, name: b}]}") +
			webApp("b", "image: x", "instance: {dependsOn: [{kind: WebApp, name: a}]}"): "webapp-a",
		good + strings.Replace(v2alpha1Object("TemplateInstance", "templateRef: {name: other}"), "name: a", "name: webapp-a", 1): "bad.yaml:3: WebApp a: metadata.name: InstanceConflict",
		v2alpha1Object("TemplateInstance", "templateRef: {name: web}"):                                                           "bad.yaml:5: TemplateInstance a: spec.templateRef: NotInstantiable: Template platform/web has instantiableBy: Kind",
		v2alpha1Object("TemplateInstanceSet", "templateRef: {name: web}", "namespaceSelector: {}"):                               "bad.yaml:5: TemplateInstanceSet a: spec.templateRef: NotInstantiable: Template platform/web has instantiableBy: Kind",
	} {
		f.write("bad.yaml", text)
		f.fails("render -f v1.yaml -f kind/template.yaml -f bad.yaml", want)
	}
	f.fails("render -f kind -n blog", "app.yaml:3: WebApp store: metadata.namespace: it is shop, and --namespace says blog")
	const stray = "kind/app.yaml:2: WebApp store: kind: it is not rendered, since no Template among the files publishes WebApp.platform.example.com"
	f.fails("render -f kind/app.yaml", stray, "give its Template with -f")
	f.write("other.yaml", v2alpha1Object("Template", body(configMap("a", "b"))))
	f.write("foreign.yaml", strings.Replace(good, "platform.example.com", "vendor.example.org", 1)+
		"{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: a}}")
	unrelated := f.Run("", "render", "-f", "other.yaml", "-f", "foreign.yaml")
	assert.Contains(t, unrelated.Stdout, "kind: ConfigMap")
	assert.Empty(t, unrelated.Stderr, "custom objects stand in for the cluster")
	f.warns("render -f kind -f foreign.yaml", "foreign.yaml:1: WebApp a: apiVersion: it is not rendered", "if you mean WebApp.platform.example.com")

	f.write("bad.yaml", webApp("a", "replicas: 1.5"))
	assert.Equal(t, "Error: bad.yaml:4: WebApp a: spec.image: Required value\n"+
		`bad.yaml:5: WebApp a: spec.replicas: Invalid value: "number": must be of type integer: "number"`+"\n",
		f.Run("", "render", "-f", "kind/template.yaml", "-f", "bad.yaml").Stderr, "each fault has one line, though image has an alias")

	f.write("reader.yaml", v2alpha1Object("Template", "parameters: [{name: p, valueFrom: {objectFieldRef: "+
		"{apiVersion: platform.example.com/v1, kind: WebApp, name: store, jsonPath: .spec.image}}}]", body(configMap("a", "{{ .parameters.p }}"))))
	read := f.Run("", "render", "-n", "shop", "-f", "reader.yaml", "-f", "kind/app.yaml")
	assert.Contains(t, read.Stdout, "shop:1")
	assert.Empty(t, read.Stderr, "one that is read stands in for the cluster")
}

// stackOf returns a Template that renders one WebApp.
func stackOf(spec string) string {
	return namedTemplate("stack", body("{apiVersion: platform.example.com/v1, kind: WebApp, metadata: {name: front}, spec: {"+spec+"}}"))
}

func TestRenderFollowsATypedChild(t *testing.T) {
	f := newKindFolder(t)
	const render = "render -n shop -f stack.yaml -f kind/template.yaml --children"
	f.write("stack.yaml", stackOf("image: x"))
	assert.ElementsMatch(t, []string{"WebApp shop/front", "ConfigMap shop/front"}, slices.Collect(maps.Keys(f.objects(render))))
	assert.ElementsMatch(t, []any{
		map[string]any{"apiGroups": []any{""}, "resources": []any{"configmaps"}, "verbs": []any{"create", "delete", "get", "list", "patch", "watch"}},
		map[string]any{"apiGroups": []any{"platform.example.com"}, "resources": []any{"sites"}, "verbs": []any{"create", "delete", "get", "list", "patch", "watch"}},
	}, f.objects(render + " --rbac")["ClusterRole /template-operator:stack"].Object["rules"])
	f.write("stack.yaml", stackOf("image: x, replicas: 0"))
	f.fails(render, "stack.yaml:1: WebApp front: spec.replicas: ", "(in TemplateInstance shop/stack > WebApp shop/front)")

	f.write("both.yaml", namedTemplate("both", body("{apiVersion: example.com/v1, kind: Note, metadata: {name: a}}",
		child("Template", "note", `api: {group: example.com, kind: Note}, gotemplate: "`+configMap("note", "x")+`"`))))
	assert.Contains(t, f.objects("render -f both.yaml --children"), "ConfigMap default/note", "its Template is rendered after it")
}

func TestRolesForAKind(t *testing.T) {
	f := newKindFolder(t)
	const alone, prefix = "render --rbac -f kind/template.yaml", "ClusterRole /template-operator:sites.platform.example.com:"
	f.warns(alone, "not the objects of Template web, which needs a value for image")
	roles := f.objects(alone)
	require.ElementsMatch(t, []string{prefix + "operator", prefix + "view", prefix + "edit"}, slices.Collect(maps.Keys(roles)))
	for _, access := range []string{"view", "edit"} {
		role := roles[prefix+access]
		assert.Empty(t, role.GetLabels(), "it is not aggregated")
		assert.Contains(t, role.GetAnnotations()["kubernetes.io/description"], "kubectl create rolebinding sites-"+access+" --clusterrole="+role.GetName())
	}
	for _, values := range []string{" -f kind/app.yaml", " --set image=x"} {
		all := f.objects(alone + values)
		assert.Contains(t, all, "ClusterRole /template-operator:web")
		delete(all, "ClusterRole /template-operator:web")
		assert.Equal(t, roles, all)
	}
	f.fails("render -f kind/template.yaml", `parameter "image": is required`)
}

func TestACaseTakesATypedObject(t *testing.T) {
	f := newKindFolder(t)
	f.write("stack.yaml", stackOf("image: x, replicas: 0"))
	f.write("versions.yaml", f.read("v1.yaml")+"---\n"+kindTemplate)
	const web, some = "template: kind/template.yaml\n", "\nexpect: {objects: [{kind: ConfigMap}]}"
	const app = web + "instance: kind/app.yaml\n"
	f.write("parent.yaml", stackOf("image: x"))
	const parent = "template: parent.yaml\ncluster: [kind/template.yaml]\n"
	f.runCases(map[string]string{
		parent + "expect: {health: Progressing}": "",
		parent + "live: [{kind: WebApp, status: {conditions: [{type: Ready, status: 'True'}, {type: Healthy, status: 'False', reason: Degraded}]}}]\n" +
			"expect: {health: Degraded}": "",

		app + "expect: {objects: [{kind: ConfigMap, data: {key: 'shop:1 3 a'}}], health: Healthy, fields: {url: 'https://store', pods: {wanted: 3}}}": "",
		app + "parameters: {img: b, replicas: 4}\nexpect: {objects: [{kind: ConfigMap, data: {key: b 4 a}}]}":                                         "",
		"template: versions.yaml\nversion: '1'\nnamespace: shop\nparameters: {image: b}\nexpect: {fields: {url: 'https://web', pods: {wanted: 5}}}":   "",
		app + "cluster: [{apiVersion: platform.example.com/v1, kind: WebApp, metadata: {name: other}}]\nexpect: {fields: {url: 'https://store'}}":     "",

		app + "expect: {fields: {pods: {wanted: 2}}}":                                                     "expect.fields.pods.wanted: expected 2, got 3",
		web + "parameters:\n  image: a\n  replicas: 0" + some:                                             "FILE:5: WebApp web: spec.replicas: ",
		web + "instance: " + child("TemplateInstance", "a", "templateRef: {name: web}") + some:            "NotInstantiable",
		web + "instance: {apiVersion: platform.example.com/v2, kind: WebApp, metadata: {name: a}}" + some: "FILE:3: WebApp a: apiVersion: Template web publishes WebApp only in",
		"instance: kind/app.yaml" + some:                                                                  "it holds no instance or set, only WebApp.platform.example.com",
		"template: stack.yaml\ncluster: [kind/template.yaml]\nexpect: {objects: [{kind: WebApp}]}":        "rendered WebApp default/front: spec.replicas: ",
	})
}
