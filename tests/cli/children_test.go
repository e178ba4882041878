package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func namedTemplate(name string, spec ...string) string {
	return strings.Replace(v2alpha1Object("Template", spec...), "{name: a}", "{name: "+name+"}", 1)
}

// child returns an instance or a set in flow style.
func child(kind, name, spec string) string {
	return "{apiVersion: templates.v2.stakater.com/v2alpha1, kind: " + kind + ", metadata: {name: '" + name + "'}, spec: {" + spec + "}}"
}

func configMap(name, value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {key: '" + value + "'}}"
}

// warns checks that a command succeeds, with each fragment in a warning, and returns its output.
func (f *folder) warns(args string, fragments ...string) string {
	f.T.Helper()
	r := f.Run("", strings.Fields(args)...)
	assert.Zero(f.T, r.Code, "%s: %s", args, r.Stderr)
	for _, fragment := range fragments {
		assert.Contains(f.T, r.Stderr, fragment)
	}
	return r.Stdout
}

func TestRenderFollowsTheChildrenWhoseTemplatesAreGiven(t *testing.T) {
	f := newFolder(t)
	const size = "parameters: [{name: size, valueFrom: {configMapKeyRef: {name: sizes, key: key}}}]"
	f.write("stack.yaml", namedTemplate("stack", body(configMap("sizes", "7"), child("TemplateInstance", "db", "templateRef: {name: db}, "+size))))
	f.write("db.yaml", namedTemplate("db", "parameters: [{name: size, type: number, required: true}]",
		body(configMap("db", "{{ .parameters.size }}"), child("TemplateInstance", "disk", "templateRef: {name: disk}"))))
	f.write("disk.yaml", namedTemplate("disk", body("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk}}")))
	f.write("shop.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: stack}"))
	const templates, two = "render -n shop -f stack.yaml -f db.yaml -f disk.yaml", "render -n shop -f shop.yaml -f stack.yaml -f db.yaml"
	const all = templates + " -f shop.yaml"

	assert.Len(t, f.objects(all), 2, "children are only printed without the flag")
	objects := f.objects(all + " --children")
	assert.ElementsMatch(t, []string{"ConfigMap shop/sizes", "TemplateInstance shop/db", "ConfigMap shop/db", "TemplateInstance shop/disk", "PersistentVolumeClaim shop/disk"},
		slices.Collect(maps.Keys(objects)))
	assert.Equal(t, map[string]any{"key": "7"}, objects["ConfigMap shop/db"].Object["data"], "it reads what its parent rendered")
	assert.Equal(t, objects, f.objects(templates+" --children"), "a child's Template is not rendered with its defaults too")
	assert.NotContains(t, f.warns(two+" --children", "Warning: Template shop/disk is not among the files, so these children are not rendered: TemplateInstance shop/disk"),
		"PersistentVolumeClaim")

	role := f.output(all + " --rbac")
	assert.Contains(t, role, "persistentvolumeclaims")
	assert.Contains(t, role, "name: template-operator:stack\n")
	assert.Contains(t, f.output(templates+" --rbac"), "persistentvolumeclaims")
	assert.NotContains(t, f.warns(two+" --rbac", "the role does not cover the objects of these children: TemplateInstance shop/disk"), "persistentvolumeclaims")

	f.write("sizes.yaml", configMap("sizes", "many"))
	const chain = "(in TemplateInstance shop/a > TemplateInstance shop/db)"
	f.fails(all+" -f sizes.yaml --children", `Error: stack.yaml:1: TemplateInstance db: spec.parameters: parameter "size"`, chain)
	f.warns(all+" -f sizes.yaml --rbac", "Warning: the role does not cover a child that fails to render: stack.yaml:1:", chain)
	assert.NotContains(t, f.fails(templates+" -f sizes.yaml --children", `"many" is not a number`), "is required", "a failing child's Template is still only a child")
	f.warns(templates+" -f sizes.yaml --rbac", "the role does not cover a child that fails to render")
	f.edit("db.yaml", "templateRef: {name: disk}", "templateRef: {name: disk}, suspended: true")
	f.fails("render -n shop -f shop.yaml -f stack.yaml -f edited.yaml --children", "edited.yaml:1: TemplateInstance disk: spec.suspended: unknown field", chain)
}

func TestRenderFollowsTheSetsAndTemplatesThatAParentRenders(t *testing.T) {
	f := newFolder(t)
	f.write("a.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: team}")+namedTemplate("team", body(
		"{apiVersion: v1, kind: Namespace, metadata: {name: blog, labels: {team: a}}}",
		`{apiVersion: templates.v2.stakater.com/v2alpha1, kind: Template, metadata: {name: base}, spec: {targetNamespaces: {selector: {}}, gotemplate: "`+configMap("base", "x")+`"}}`,
		child("TemplateInstanceSet", "base", "templateRef: {name: base}, namespaceSelector: {matchLabels: {team: a}}"))))
	assert.Contains(t, f.objects("render -f a.yaml --children"), "ConfigMap blog/base")
}

func TestRenderFollowsV1alpha1Children(t *testing.T) {
	const old = "{apiVersion: templates.stakater.com/v1alpha1, "
	f := newFolder(t)
	f.write("a.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: a}")+v2alpha1Object("Template", body(
		old+"kind: TemplateInstance, metadata: {name: a}, spec: {template: service}}",
		old+"kind: ClusterTemplateInstance, metadata: {name: a}, spec: {template: limits, selector: {matchLabels: {team: a}}}}")))
	f.write("old.yaml", old+"kind: Template, metadata: {name: service}, resources: {manifests: [{apiVersion: v1, kind: Service, metadata: {name: a}}]}}\n---\n"+
		old+"kind: Template, metadata: {name: limits}, resources: {manifests: [{apiVersion: v1, kind: LimitRange, metadata: {name: a}}]}}")
	f.write("other.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: other}}")
	objects := f.objects("render -f a.yaml -f old.yaml --children")
	assert.Subset(t, slices.Collect(maps.Keys(objects)), []string{"Service default/a", "LimitRange default/a"})
	assert.Contains(t, f.output("render -f a.yaml -f old.yaml -f other.yaml --rbac"), "limitranges", "although it selects no Namespace yet")
	f.warns("render -f a.yaml --rbac", "Template limits is not among the files, so the role does not cover")
}

func TestRenderStopsChildrenAtTheManagersLimits(t *testing.T) {
	f := newFolder(t)
	own := func(suffix string) string {
		return child("TemplateInstance", "{{ .instance.name }}"+suffix, "templateRef: {name: a}")
	}
	f.write("deep.yaml", v2alpha1Object("Template", body(own(""))))
	f.fails("render -f deep.yaml --children", "NestingLimitExceeded", "it is 8 levels below TemplateInstance default/a")
	f.write("wide.yaml", v2alpha1Object("Template", body("{{ range 8 }}", strings.Replace(own("{{ . }}"), ".instance", "$.instance", 1), "{{ end }}")))
	f.fails("render -f wide.yaml --children", "NestingLimitExceeded", "more than the limit of 50 instances")
	f.write("nine.yaml", v2alpha1Object("Template", body("{{ if lt (len .instance.name) 9 }}"+own("a")+"{{ end }}")))
	assert.Len(t, f.objects("render -f nine.yaml --children"), 8)
}

func TestAChildsErrorHidesWhatItsParentReadFromASecret(t *testing.T) {
	f := newFolder(t)
	f.write("a.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: top}", "parameters: [{name: p, valueFrom: {secretKeyRef: {name: s, key: k}}}]")+
		namedTemplate("top", "parameters: [{name: p}]", body(child("TemplateInstance", "b", "templateRef: {name: b}, parameters: [{name: p, value: '{{ .parameters.p }}'}]")))+
		namedTemplate("b", "parameters: [{name: p}]", body("{{ fail .parameters.p }}"))+"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: correct-horse}}")
	assert.NotContains(t, f.fails("render -f a.yaml --children", "[redacted]"), "correct-horse")
}
