package cli

import (
	"fmt"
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
