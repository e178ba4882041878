package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testedTemplate = `apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: web, namespace: shop}
spec:
  parameters:
    - {name: extra, value: "paused: false"}
    - {name: size, value: 1}
    - {name: widget, type: bool, value: false}
  gotemplate: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      {{ .parameters.extra }}
      template: {spec: {containers: [{name: side, image: b}, {name: web, image: a, args: [x, z]}]}}
    {{- if .parameters.widget }}
    ---
    {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: {{ .parameters.size }} } }
    {{- end }}
  outputs:
    - name: web
      from: {apiVersion: apps/v1, kind: Deployment, name: web}
      fields: [{name: ready, jsonPath: "{.status.readyReplicas}"}]
  status:
    includeFrom: {name: shared, key: fields}
    fields:
      - {path: web.ready, type: int, value: "{{ readyReplicas .children.deployment }}"}
      - {path: phase, value: "{{ .status.phase }}"}
`

const standIns = `{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {fields: "fields: [{path: tier, value: gold}]"}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, maximum: 9}}}}}
`

// runCases runs each text as a case of tested.yaml, in which it starts on line 3 of a file of its own. A case must
// fail with its fragment, or pass if that is empty.
func (f *folder) runCases(fragments map[string]string) {
	f.T.Helper()
	f.write("tested.yaml", testedTemplate)
	f.write("given.yaml", standIns)
	texts, failures := slices.Sorted(maps.Keys(fragments)), 0
	for i, text := range texts {
		if !strings.HasPrefix(text, "template:") {
			text = "template: tested.yaml\n" + text
		}
		f.write(fmt.Sprintf("c%02d.test.yaml", i), "name: a case\n"+text)
	}
	r := f.Run("", "test", ".")
	reports := strings.Split(strings.NewReplacer("\nok ", "\n\x00ok ", "\nFAIL ", "\n\x00FAIL ").Replace(r.Stdout), "\x00")
	require.Len(f.T, reports, len(texts), r.Stdout+r.Stderr)
	for i, text := range texts {
		report := strings.ReplaceAll(reports[i], fmt.Sprintf("c%02d.test.yaml", i), "FILE")
		assert.Equal(f.T, fragments[text] == "", strings.HasPrefix(report, "ok"), "%s\n%s", text, report)
		assert.Contains(f.T, report, fragments[text], text)
		failures += min(len(fragments[text]), 1)
	}
	assert.Equal(f.T, 1, r.Code)
	assert.Contains(f.T, r.Stderr, fmt.Sprintf("%d of %d cases failed", failures, len(texts)))
}

func TestAMistypedCaseNeverPasses(t *testing.T) {
	const some = "\nexpect: {objects: [{kind: Deployment}]}"
	newFolder(t).runCases(map[string]string{
		some:                              "",
		"":                                "the case expects nothing",
		"expect: {}":                      "FILE:3: expect: the case expects nothing",
		"expect: {objects: []}":           "expect.objects: it expects nothing",
		"expect: {snapshot: false}":       "expect.snapshot: it expects nothing",
		`expect: {error: " "}`:            "expect.error: it expects nothing",
		"expect:\n  object: [{kind: A}]":  "FILE:4: expect.object: unknown field",
		"expect: {Health: Healthy}":       "expect.Health: unknown field",
		"expect: {health: healthy}":       `"healthy" is not one of Healthy, Progressing, Degraded`,
		"expect: {objects: [{spec: {}}]}": "expect.objects[0]: it needs a kind",
		"kubeVersion: 1.30" + some:        "FILE:3: kubeVersion: 1.3 is not a string; quote it",
		"params: {}" + some:               "FILE:3: params: unknown field",
		"expect: {error: x}" + some:       `FILE:4: mapping key "expect" already defined at line 3`,
		"parameters: {sise: 1}" + some:    `FILE:3: TemplateInstance web: spec.parameters: parameter "sise"`,

		"expect: {objects: [{kind: Deployment, metadata: {name: wbe}}]}":       "Deployment wbe matches no rendered object; there are: apps/v1 Deployment shop/web",
		"expect: {objects: [{kind: Deployment, spec: {replicaz: null}}]}":      "spec.replicaz: unknown field",
		"expect: {absent: [{kind: Ingres}]}":                                   "Ingres could never match",
		"expect: {absent: [{apiVersion: v1, kind: Deployment}]}":               "v1 Deployment could never match",
		"expect: {absent: [{kind: Deployment, metadata: {name: wbe}}]}":        "no case of this file renders one of that name",
		"expect: {absent: [{kind: Deployment, metadata: {namespace: shpo}}]}":  "its namespace is not known",
		"expect: {absent: [{kind: Deployment, name: web}]}":                    "expect.absent[0].name: unknown field",
		"live: [{kind: Deploymnet, status: {}}]" + some:                        "FILE:3: live[0]: Deploymnet matches no rendered object",
		"live: [{kind: Deployment, status: {ready: 1}}]" + some:                "live[0].status.ready: unknown field",
		"cluster: [{apiVersion: v1, kind: Secrt, metadata: {name: a}}]" + some: "has no Secrt in v1",
		"cluster: [given.yaml]\nexpect: {fields: {web: {redy: null}}}":         "expect.fields.web.redy: the Template does not declare it; it declares ready",
		"template: absent.yaml\nexpect: {error: no such file}":                 "FILE:2: template: absent.yaml: no such file",
		"template: tested.yaml#wbe" + some:                                     "the file has web; write FILE#NAME",
		"expect: {objects: [{kind: \"\\e[2J\"}]}":                              "\uFFFD[2J matches no",
	})
}

func TestCasesCompareObjectsErrorsAndSchemas(t *testing.T) {
	const some, containers = "\nexpect: {objects: [{kind: Deployment}]}", "expect:\n  objects:\n    - kind: Deployment\n      spec: {template: {spec: {containers: [\n        "
	f := newFolder(t)
	f.write("old.yaml", v1alpha1Template)
	f.write("label.yaml", v2alpha1Object("Template", body("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {version: 1.0+b}}}")))
	f.write("twice.yaml", v2alpha1Object("Template", body("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, env: [{name: A}, {name: A}]}]}}")))
	f.write("required.yaml", "{apiVersion: templates.stakater.com/v1alpha1, kind: Template, metadata: {name: a}, parameters: [{name: P, required: true}]}")
	f.write("beta.yaml", v2alpha1Object("Template", body("{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}")))
	f.runCases(map[string]string{
		containers + "{name: web, image: a, args: [x, z], command: null}, {name: side}]}}}": "",
		containers + "{name: web, image: b}]}}}":                                            `FILE:7: Deployment shop/web: spec.template.spec.containers[0].image: expected "b", got "a"`,
		containers + "{name: web, args: [x]}]}}}":                                           `args: expected ["x"], got ["x","z"]`,
		"expect: {absent: [{kind: Ingress}, {kind: Secret, metadata: {namespace: shop}}]}":  "",
		"expect: {absent: [{kind: Deployment}]}":                                            "FILE:3: expect.absent[0]: Deployment shop/web is rendered",

		"parameters: {widget: maybe}\nexpect: {error: 'parameter \"widget\"'}": "",
		"parameters: {widget: maybe}\nexpect: {error: test.yaml}":              `expected an error with "test.yaml", got:`,
		"parameters:\n  size: 1\n  widget: maybe" + some:                       `FILE:5: TemplateInstance web: spec.parameters: parameter "widget"`,
		"expect: {error: refused}":                                             `FILE:3: expect.error: expected an error with "refused", and the Template renders`,

		"parameters: {extra: 'replicaz: three'}" + some:                             "tested.yaml:9: rendered Deployment shop/web: spec.replicaz: unknown field",
		"parameters: {extra: 'replicas: three'}" + some:                             `spec.replicas: "three" is not an integer`,
		"cluster: [given.yaml]\nparameters: {widget: true}" + some:                  "",
		"cluster: [given.yaml]\nparameters: {widget: true, size: big}" + some:       "rendered Widget shop/w: spec.size: Invalid value: \"string\": must be of type integer",
		"cluster: [given.yaml]\nparameters: {widget: true, size: 10}" + some:        "should be less than or equal to 9",
		"cluster: [given.yaml]\nparameters: {widget: true, size: '1, a: b'}" + some: "rendered Widget shop/w: spec.a: unknown field",
		"template: label.yaml\nexpect: {objects: [{kind: ConfigMap}]}":              `metadata.labels: Invalid value: "1.0+b"`,
		"template: twice.yaml\nexpect: {objects: [{kind: Pod}]}":                    `rendered Pod default/a: spec.containers[name="a"].env: duplicate entries for key [name="A"]`,
		"template: beta.yaml\nexpect: {objects: [{kind: CronJob}]}":                 "serves no CronJob in batch/v1beta1 since 1.25",

		"template: old.yaml\nparameters: {PORT: '8'}\nexpect: {objects: [{kind: ConfigMap, data: {key: '9'}}]}": "",
		"template: required.yaml" + some:          `parameter "P": is required; give it in an instance's spec.parameters, or in the case's parameters`,
		"template: old.yaml\nversion: '1'" + some: "FILE:3: version: a v1alpha1 Template has no versions",

		// As in the manager, the last of two equal keys wins.
		"parameters: {extra: 'strategy: {type: RollingUpdate, type: Recreate}'}\nexpect: {objects: [{kind: Deployment, spec: {strategy: {type: Recreate}}}]}": "",
	})
}

func TestCasesStandInForTheCluster(t *testing.T) {
	const (
		ready  = "cluster: [given.yaml]\nlive: [{kind: Deployment, status: {readyReplicas: 1}}]\n"
		chart  = "template: chart.yaml\nchart: chart\nnamespace: shop\n"
		others = "cluster:\n  - {apiVersion: v1, kind: Secret, metadata: {name: a}}\n  - {apiVersion: v1, kind: Secret, metadata: {name: b, namespace: far}}\n"
		ours   = "{apiVersion: templates.v2.stakater.com/v2alpha1, kind: TemplateInstance, "
		found  = "expect: {objects: [{kind: ConfigMap, data: {found: '%s'}}]}"
	)
	f := newFolder(t)
	f.write("chart.yaml", v2alpha1Object("Template", "helm: {chart: {repository: {url: 'https://charts.example.com', name: c, version: 1.0.0}}}"))
	// Advice names the keys of a case in place of render's flags, but a publisher's own words stay as they are.
	f.write("fails.yaml", v2alpha1Object("Template", body(`{{ fail "run it with -f in --namespace x" }}`)))
	// The manager drops an entry that a Helm 3 chart repeats.
	f.write("chart/templates/b.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, secrets: [{name: a}, {name: a}]}")
	f.write("chart/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("chart/templates/a.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {found: "all:{{ range (lookup "v1" "Secret" "" "").items }}{{ .metadata.name }}{{ end }}"}}`)
	f.runCases(map[string]string{
		ready + "expect: {health: Progressing, outputs: {ready: {web: '1'}}, fields: {tier: gold, phase: Ready, web: {ready: 1}}}": "",
		ready + "expect:\n  fields:\n    web: {ready: 2}":                                                                          "FILE:7: expect.fields.web.ready: expected 2, got 1",
		ready + "expect: {health: Healthy}":                                                                                        "expected Healthy, got Progressing: Deployment shop/web: its replicas",
		ready + "expect: {healthMessage: crashed}":                                                                                 `expected a message with "crashed"`,
		"expect: {outputs: {ready: null}}":                                                                                         `expect.outputs: output "web"`,
		"expect: {fields: {tier: gold}}":                                                                                           "includes fields from ConfigMap shop/shared, which is not in the case",

		"live: [{kind: Deployment, status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}}]\nexpect: {health: Degraded}": "",

		"template: fails.yaml\nexpect: {error: 'run it with -f in --namespace x'}": "",

		"template: template.yaml\ninstance: instance.yaml\ncluster: [sources.yaml]\nexpect: {objects: [{kind: Secret}]}": "",
		"template: template.yaml\ninstance: instance.yaml\nexpect: {objects: [{kind: Secret}]}":                          "is not in the case; give it under cluster",
		"instance: " + ours + "metadata: {name: web}, spec: {templateRef: {name: web}, parameters: [{name: extra, valueFrom: {objectFieldRef: " +
			ours + "name: db, jsonPath: .status.fields.line}}}]}}\ncluster: [" + ours + "metadata: {name: db}, status: {fields: {line: 'replicas: 7'}}}]\n" +
			"expect: {objects: [{kind: Deployment, spec: {replicas: 7}}]}": "",

		"chart: chart\nexpect: {error: chart}":                "FILE:3: chart chart: no Template that is rendered has a chart",
		chart + "expect: {objects: [{kind: ServiceAccount}]}": "",
		chart + fmt.Sprintf(found, "all:"):                    "",
		chart + others + fmt.Sprintf(found, "all:a"):          "",
		chart + others + "instance: " + ours + "metadata: {name: a}, spec: {templateRef: {name: a}, serviceAccountRef: {name: b}}}\n" + fmt.Sprintf(found, "all:ba"): "",
	})
}

func TestACaseChoosesAVersionAndKnowsAliases(t *testing.T) {
	const head, renders = "template: versions.yaml\n", "expect: {objects: [{kind: ConfigMap, data: {key: '%s'}}]}"
	f := newFolder(t)
	f.write("versions.yaml", v2alpha1Object("Template", `version: "0"`, body("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, date: {}}"))+
		v2alpha1Object("Template", `version: "1"`, body(configMap("a", "one")))+
		v2alpha1Object("Template", `version: "2"`, "parameters: [{name: size, aliases: [count], value: two}]", body(configMap("a", "{{ .parameters.size }}"))))
	f.write("pinned.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: a, version: '1'}"))
	f.write("former.yaml", v2alpha1Object("TemplateInstance", "templateRef: {name: a}", "parameters: [{name: count, value: old}]"))
	f.runCases(map[string]string{
		head + fmt.Sprintf(renders, "two"):                                                      "",
		head + "version: '1'\n" + fmt.Sprintf(renders, "one"):                                   "",
		head + "version: '0'\n" + fmt.Sprintf(renders, "one"):                                   "versions.yaml:6: rendered ConfigMap default/a: date: unknown field",
		head + "version: '3'\n" + fmt.Sprintf(renders, "two"):                                   "FILE:3: TemplateInstance a: spec.templateRef.version: VersionNotFound",
		head + "instance: pinned.yaml\n" + fmt.Sprintf(renders, "one"):                          "",
		head + "instance: former.yaml\nparameters: {size: new}\n" + fmt.Sprintf(renders, "new"): "",
	})
}

func TestALinkedFolderIsRunOnce(t *testing.T) {
	f := newFolder(t)
	f.write("common/a.test.yaml", "{name: a, template: ../invalid.yaml, parameters: {p: x}, expect: {objects: [{kind: ConfigMap}]}}")
	f.write("invalid.yaml", v2alpha1Object("Template", "parameters: [{name: p, value: ''}]", body(configMap("a", `{{ required "no p" .parameters.p }}`))))
	f.write("catalog/README.md", "Its cases are elsewhere.")
	for name, target := range map[string]string{"one": "../common", "two": "../common", "loop": ".", "gone.yaml": "nowhere"} {
		require.NoError(t, os.Symlink(target, filepath.Join(f.Dir, "catalog", name)))
	}
	assert.Equal(t, "ok   common/a.test.yaml:1: a\n1 case passed\n", f.warns("test catalog", "it would be Invalid, since it does not render with its defaults"))
}

func TestAFolderWithoutCasesFails(t *testing.T) {
	f := newFolder(t)
	f.fails("test", "name a folder")
	f.fails("test absent", "absent: no such file")
	f.fails("test .", ". has no cases")
	f.write("a.test.yaml", "# Nothing yet.")
	assert.Contains(t, f.Run("", "test", ".").Stdout, "FAIL a.test.yaml\n     a.test.yaml:1: the file has no cases")
	f.write("b_test.yaml", "{name: b, template: template.yaml, expect: {snapshot: true}}")
	f.fails("test .", "b_test.yaml holds a case that would not run")
	f.write("a.test.json", `{"name": "a", "template": "template.yaml", "expect": {"snapshot": true}}`)
	f.fails("test .", "a.test.json holds a case that would not run")
}

func TestACustomKindMayBeAbsentIfAnotherCaseRendersIt(t *testing.T) {
	f := newFolder(t)
	f.write("tested.yaml", strings.Replace(testedTemplate, "{{- end }}", "{{- end }}{{ if false }}{{ .parameters.sise }}{{ end }}", 1))
	f.write("a.test.yaml", "{name: without, template: tested.yaml, expect: {absent: [{kind: Widget, metadata: {name: w}}]}}\n---\n"+
		"{name: with, template: tested.yaml, parameters: {widget: true}, expect: {objects: [{kind: Widget}]}}")
	r := f.Run("", "test", ".")
	assert.Zero(t, r.Code, r.Stdout)
	assert.Contains(t, r.Stderr, "a.test.yaml:3: Widget.example.com is not checked against a schema")
	assert.Equal(t, 1, strings.Count(r.Stderr, `reads the parameter "sise"`), "a Template's warning is not repeated for each case")
}
