package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRenderGivesASetsObjectsInEachNamespaceThatItSelects(t *testing.T) {
	f := newFolder(t)
	f.write("template.yaml", v2alpha1Object("Template", "instantiableBy: Sets", "sync: {mode: revert}", "parameters: [{name: pods, type: number, value: 1}]",
		"targetNamespaces: {explicit: {allow: {literal: [shop, blog]}}}",
		body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: '{{ .namespace.name }}-{{ .parameters.pods }}'}}`)))
	f.write("set.yaml", strings.Replace(v2alpha1Object("TemplateInstanceSet", "templateRef: {name: a}", "namespaceSelector: {matchLabels: {tenant: x}}",
		"parameters: [{name: pods, value: 20}]", "overrides:", "- {namespaces: [shop], parameters: [{name: pods, value: 200}]}"), "{name: a}", "{name: a, namespace: platform}", 1))
	namespace := func(metadata string) string {
		return "---\n{apiVersion: v1, kind: Namespace, metadata: {" + metadata + "}}\n"
	}
	f.write("tenants.yaml", namespace("name: shop, labels: {tenant: x}")+namespace("name: blog, labels: {tenant: x}"))
	f.write("others.yaml", namespace("name: wiki")+namespace("name: gone, labels: {tenant: x}, deletionTimestamp: '2020-01-01T00:00:00Z'"))
	const set, edited = "render -f template.yaml -f set.yaml", "render -f template.yaml -f edited.yaml -f tenants.yaml"

	objects := f.objects(set + " -f tenants.yaml -f others.yaml")
	assert.Len(t, objects, 2)
	assert.Equal(t, map[string]any{"key": "shop-200"}, objects["ConfigMap shop/a"].Object["data"])
	assert.Equal(t, map[string]any{"key": "blog-20"}, objects["ConfigMap blog/a"].Object["data"])
	assert.Len(t, f.objects(set+" -f tenants.yaml -n shop"), 1)
	assert.Equal(t, f.output(set+" -f tenants.yaml --rbac"), f.output(set+" --rbac"))
	assert.Contains(t, f.output(set+" --rbac"), "configmaps")

	f.edit("set.yaml", "[shop], parameters: [{name: pods", "[none], parameters: [{name: pod")
	for args, want := range map[string]string{
		set:                             "set.yaml:6: TemplateInstanceSet a: spec.namespaceSelector: there is no Namespace among the files, so it renders nothing",
		set + " -f others.yaml":         "it selects none of the Namespaces",
		set + " -f others.yaml -n wiki": "it does not select Namespace wiki",
		edited:                          `Warning: edited.yaml:9: TemplateInstanceSet a: spec.overrides[0].parameters: parameter "pod"`,
	} {
		r := f.Run("", strings.Fields(args)...)
		assert.Zero(t, r.Code, args)
		assert.Contains(t, r.Stderr, want)
		assert.Equal(t, args == edited, r.Stdout != "", args)
	}

	f.edit("set.yaml", "value: 200", "value: many")
	f.fails(edited, "Error: edited.yaml:9: TemplateInstanceSet a: spec.overrides[0].parameters", "(in namespace shop)")
	f.edit("set.yaml", "namespaces: [shop]", "namespaceSelector: {matchExpressions: [{key: a, operator: Has}]}")
	f.fails(edited, "edited.yaml:9: TemplateInstanceSet a: spec.overrides[0].namespaceSelector")
	f.edit("others.yaml", "name: wiki", "name: wiki, labels: {tenant: x}")
	f.fails(set+" -f edited.yaml", "set.yaml:6", "does not serve namespace wiki")
	f.fails("render -f set.yaml", "set.yaml:5", "Template platform/a is not among the files")

	f.write("instance.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: a}"))
	f.fails("render -f template.yaml -f instance.yaml -n shop", "instance.yaml:5: TemplateInstance a: spec.templateRef: NotInstantiable")
	assert.Len(t, f.objects("render -f template.yaml"), 1, "a Template alone renders with its defaults")
}
