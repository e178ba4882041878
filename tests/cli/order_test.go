package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRenderChecksStepsAndDependencies(t *testing.T) {
	f := newFolder(t)
	instance := func(name, dependency string) string {
		return strings.Replace(v2alpha1Object("TemplateInstance", "templateRef: {name: a}", "dependsOn: [{name: "+dependency+"}]"),
			"metadata: {name: a}", "metadata: {name: "+name+"}", 1)
	}
	f.write("a.yaml", instance("app", "db")+instance("db", "elsewhere")+v2alpha1Object("Template",
		body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .instance.name }}', annotations: {templates.v2.stakater.com/step: "1"}}}`)))
	assert.Len(t, f.objects("render -f a.yaml"), 2)

	f.edit("a.yaml", "elsewhere", "app")
	f.fails("render -f edited.yaml", "edited.yaml:6", "app -> db -> app")
	f.edit("a.yaml", `step: "1"`, `step: "1.5"`)
	f.fails("render -f edited.yaml", "ConfigMap default/app", `step is "1.5"`)
}
