package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRenderTakesTheNamespaceFromTheFiles(t *testing.T) {
	f := newFolder(t)
	f.write("a.yaml", v2alpha1Object("Template", body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a},`+
		` data: {key: {{ .namespace.name }}-{{ .namespace.labels.tier }}-{{ .namespace.annotations.owner }} }}`)))
	f.write("shop.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}, annotations: {owner: ann}}}")
	assert.Equal(t, map[string]any{"key": "shop-gold-ann"}, f.data("render -f a.yaml -f shop.yaml -n shop", "ConfigMap shop/a"))
	f.fails("render -f a.yaml -f shop.yaml -n blog", `no entry for key "tier"`, "Namespace blog, which is not among the files")
}
