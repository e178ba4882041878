package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestStreamAsPeopleWriteIt(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy("", "\uFEFF"+strings.ReplaceAll(framework.ConfigMaps("crlf"), "\n", "\r\n")+`--- # a comment
---
# nothing but a comment
--- # anchors
apiVersion: v1
kind: ConfigMap
metadata:
  name: anchors
  labels: &shared {key: rendered}
data: *shared
---
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}, "data": {"key": "rendered"}}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {key: rendered}}
---
apiVersion: v1
kind: ConfigMapList
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: typed}, data: {key: rendered}}
---
`)

	assert.EqualValues(t, 5, app.Ready().RenderedCount)
	for _, name := range []string{"crlf", "anchors", "json", "listed", "typed"} {
		assert.Equal(t, "rendered", ns.ConfigMap(name).Field(".data.key"), name)
	}
}

func TestBadStreamFailsBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		reason, second string
		want           []string
	}{
		{"bad YAML", framework.ConfigMap("second", "a: b: c"), []string{"document 2", "line 12"}},
		{"no kind", "---\napiVersion: v1\nmetadata: {name: second}\n", []string{"document 2", "kind"}},
		{"a duplicate", framework.ConfigMaps("first"), []string{"document 2", "first"}},
		{"a duplicate once the namespace is filled in", framework.ConfigMaps("first, namespace: $NS"), []string{"first"}},
		{"a label that is a number", framework.ConfigMaps("second, labels: {version: 1}"), []string{"document 2", "version"}},
		{"an annotation that is a bool", framework.ConfigMaps("second, annotations: {scrape: true}"), []string{"document 2", "scrape"}},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Publish("", framework.ConfigMaps("first")+tc.second)
			ns.Instantiate("app", "").Reaches("Rendered=False/TemplateExecutionFailed", tc.want...)
			ns.ConfigMap("first").AssertAbsent()
		})
	}
}
