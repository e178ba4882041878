package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRenderTakesTheVersionThatAnInstanceOrASetIsPinnedTo(t *testing.T) {
	f := newFolder(t)
	f.write("v1.yaml", v2alpha1Object("Template", `version: "1"`, body(configMap("a", "one"), "{apiVersion: v1, kind: Service, metadata: {name: a}}")))
	f.write("v2.yaml", v2alpha1Object("Template", `version: "2"`, `retiredVersions: ["0"]`, "targetNamespaces: {selector: {}}", body(configMap("a", "two"))))
	for _, pin := range []string{"", "0", "1", "2", "3"} {
		f.write("pin"+pin+".yaml", v2alpha1Object("TemplateInstance", "templateRef:", "  name: a", "  version: '"+pin+"'"))
	}
	const both = "render -f v1.yaml -f v2.yaml"
	for args, want := range map[string]string{
		both: "two", both + " -f pin.yaml": "two", both + " -f pin1.yaml": "one", both + " -f pin2.yaml": "two", "render -f v2.yaml -f v1.yaml -f pin.yaml": "one",
	} {
		assert.Equal(t, map[string]any{"key": want}, f.data(args, "ConfigMap default/a"), args)
	}
	assert.Len(t, f.objects(both), 1, "a Template alone renders in its latest version")
	assert.Contains(t, f.output(both+" --rbac"), "services", "its role covers every version")
	assert.Contains(t, f.warns(both+" -f pin0.yaml", `Warning: pin0.yaml:7: TemplateInstance a: version "0" of Template default/a is retired`), "two")
	f.fails(both+" -f pin3.yaml", "pin3.yaml:7: TemplateInstance a: spec.templateRef.version: VersionNotFound", `among the files, only "1", "2"`)

	// Only the latest version serves that namespace.
	f.write("set.yaml", v2alpha1Object("TemplateInstanceSet", `templateRef: {name: a, version: "1"}`, "namespaceSelector: {}")+"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	assert.Equal(t, map[string]any{"key": "one"}, f.data(both+" -f set.yaml", "ConfigMap shop/a"))

	f.edit("v1.yaml", "one", "other")
	f.fails(both+" -f edited.yaml", "it is also at v1.yaml:1, and differs there")
	f.fails("build -f v1.yaml -f v2.yaml", "give only one")
}
