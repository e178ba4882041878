package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestSetTakesTheShortFormsOfABool(t *testing.T) {
	f := newFolder(t)
	f.write("a.yaml", v2alpha1Object("Template", "parameters: [{name: debug, type: bool}]",
		body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {json: {{ toJson .parameters.debug | quote }} }}`)))
	for value, want := range map[string]string{"1": "true", "T": "true", "0": "false", "f": "false"} {
		assert.Equal(t, map[string]any{"json": want}, f.data("render -f a.yaml --set debug="+value, "ConfigMap default/a"))
	}
	f.fails("render -f a.yaml --set debug=2", `parameter "debug"`, "is not a bool")
}

func TestRenderReadsATemplatesSourcesFromTheFiles(t *testing.T) {
	f := newFolder(t)
	const pem = "-----BEGIN CERTIFICATE-----\nMIIB: a\n-----END CERTIFICATE-----\n"
	template := func(data string) string {
		return v2alpha1Object("Template", "targetNamespaces: {selector: {}}",
			"parameters: [{name: ca, valueFrom: {secretKeyRef: {name: ca, key: crt, namespace: platform}}}]",
			fmt.Sprintf("gotemplate: %q", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n"+data))
	}
	f.write("template.yaml", template("  quoted: {{ quote .parameters.ca }}\n  json: {{ toJson .parameters.ca }}\n"+
		"  encoded: {{ b64enc .parameters.ca }}\n  block: |{{ .parameters.ca | nindent 4 }}\n"))
	f.write("bare.yaml", template("  bare: {{ .parameters.ca }}\n"))
	f.write("instance.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: a, namespace: platform}", "serviceAccountRef: {name: reader}"))
	secret := func(namespace, text string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: ca, namespace: %s}, stringData: {crt: %q}}\n", namespace, text)
	}
	f.write("sources.yaml", secret("platform", pem)+secret("shop", "the tenant's"))
	f.write("hostile.yaml", secret("platform", "a\n  added: b"))
	const render = "render -n shop -f instance.yaml -f "

	want := map[string]any{"quoted": pem, "json": pem, "block": pem, "encoded": framework.Base64(pem)}
	assert.Equal(t, want, f.data(render+"template.yaml -f sources.yaml", "ConfigMap shop/a"))
	assert.Equal(t, want, f.data("render -n platform -f template.yaml -f sources.yaml", "ConfigMap platform/a"))
	assert.Equal(t, map[string]any{"bare": "given"}, f.data(render+"bare.yaml --set ca=given", "ConfigMap shop/a"))
	assert.Contains(t, f.output(render+"template.yaml -f sources.yaml --rbac"), "- secrets\n", "the operator reads it, and not the account")

	f.fails(render+"template.yaml", "template.yaml:6", "Secret platform/ca is not among the files; give it with -f\n")
	f.fails(render+"bare.yaml -f hostile.yaml", "bare.yaml:6", "a line break in the value changes the structure")
	f.fails("render -n shop -f template.yaml -f sources.yaml", "template.yaml:6", "reads only its own namespace, shop")
}

func TestRenderWarnsOfFormerAndMisspeltNames(t *testing.T) {
	f := newFolder(t)
	f.write("template.yaml", v2alpha1Object("Template", "targetNamespaces: {selector: {}}", "sync: {mode: revert}",
		"parameters: [{name: replicas, aliases: [size], required: true, schema: {type: integer}}, {name: debug, deprecated: it does nothing}]",
		body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: "{{ .parameters.replicas }}"} }`,
			`{{ if .parameters.debug }}{{ .parameters.imgae }}{{ $.parameters.size }}{{ end }}`)))
	f.write("instance.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: a}", "parameters:", "- {name: debug, value: false}", "- {name: size, value: 2}"))
	f.write("set.yaml", v2alpha1Object("TemplateInstanceSet", "templateRef: {name: a}", "namespaceSelector: {}", "parameters: [{name: replicas, value: 1}]",
		"overrides: [{namespaces: [shop], parameters: [{name: size, value: 4}]}]")+"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	const renamed = `parameter "size": has been renamed; call it "replicas"`
	for args, want := range map[string]struct{ value, warning string }{
		"-f instance.yaml":                  {"2", "instance.yaml:8: TemplateInstance a: spec.parameters: " + renamed},
		"-f instance.yaml --set replicas=3": {"3", `instance.yaml:7: TemplateInstance a: spec.parameters: parameter "debug": is deprecated: it does nothing`},
		"--set size=5":                      {"5", "--set: " + renamed},
		"-f set.yaml":                       {"4", "set.yaml:8: TemplateInstanceSet a: spec.overrides[0].parameters: " + renamed},
	} {
		r := f.Run("", strings.Fields("render -f template.yaml "+args)...)
		assert.Contains(t, r.Stdout, `key: "`+want.value+`"`, r.Stderr)
		assert.Contains(t, r.Stderr, want.warning)
		assert.LessOrEqual(t, strings.Count(r.Stderr, renamed), 1, r.Stderr)
		assert.Contains(t, r.Stderr, `template.yaml:11: Template a: spec.gotemplate: line 3 reads the parameter "imgae", which the Template does not declare`)
		assert.Contains(t, r.Stderr, `reads the parameter "size", which is only an alias; read it as "replicas"`)
	}
	f.fails("render -f template.yaml --set size=1.5", `parameter "size": "1.5" does not fit the schema: it must be of type integer`)
}
