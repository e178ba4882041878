package packaging

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bareKind matches a kubectl command that names one of our kinds without its group. The verb tells such a command
// from the plugin, `kubectl template`, and the end tells a kind from a file or a qualified name.
var bareKind = regexp.MustCompile(`(?i)\b(kubectl|oc)( +[^\s|;&` + "`" + `]+)*? +` +
	`(get|describe|edit|delete|patch|annotate|label|wait|explain|events|can-i|create +(cluster)?role)` +
	`( +[^\s|;&#` + "`" + `]+)*?[ ,=]+template(instance)?s?($|[\s,/"'` + "`" + `]|\.($|\s|spec\b|status\b))`)

// explanation matches the one section that may show such a command, since it says why not to use it.
var explanation = regexp.MustCompile(`(?ms)^#+ Short names$.*?(^##|\z)`)

func TestCommandsNameOurKindsUnambiguously(t *testing.T) {
	for command, bare := range map[string]bool{
		"kubectl get templates":                                    true,
		"`kubectl -n a describe TemplateInstance b`":               true,
		"kubectl events --for=templateinstance/shop":               true,
		"oc get pods,templates -A":                                 true,
		"kubectl explain template.spec":                            true,
		"kubectl auth can-i escalate templates":                    true,
		"kubectl get ti,tpl,clustertemplateinstances":              false,
		"kubectl get templates.templates.v2.stakater.com":          false,
		"kubectl template diff -f template.yaml":                   false,
		"kubectl delete -f template.yaml -n template-operator":     false,
		"`kubectl get` lists the templates that a namespace holds": false,
	} {
		require.Equal(t, bare, bareKind.MatchString(command), command)
	}

	files := strings.Fields(run(t, root, "git", "grep", "--files-with-matches", "-e", "kubectl ", "-e", "oc ", "--", "*.md", "*.go", "config", "hack", ":!*_test.go", ":!*/testdata/*"))
	require.Contains(t, files, "docs/install.md")
	for _, file := range files {
		text := read(t, file)
		if file == "docs/install.md" {
			text = explanation.ReplaceAllString(text, "")
		}
		for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
			// The pattern is too slow to try on every line.
			if strings.Contains(line, "kubectl ") || strings.Contains(line, "oc ") {
				assert.Empty(t, bareKind.FindString(line), "%s: on OpenShift, or with v1alpha1, this reaches another kind; write ti or tpl", file)
			}
		}
	}
}
