package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// callAs has the folder run the binary under another name.
func (f *folder) callAs(name string) {
	f.T.Helper()
	link := filepath.Join(f.T.TempDir(), name)
	require.NoError(f.T, os.Symlink(f.Path, link))
	f.Path = link
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	f := newFolder(t)
	for _, command := range []string{"list", "explain", "render", "build", "test", "diff", "tree", "release", "rollout status", "rollout pause", "rollout resume"} {
		help := f.output(command + " --help")
		_, examples, _ := strings.Cut(help, "\nExamples:\n")
		assert.Contains(t, examples, "template-operator "+command)
		if command != "render" && command != "build" && command != "test" {
			assert.Subset(t, strings.Fields(help), []string{"--kubeconfig", "--context", "--as", "--as-group", "--server", "--request-timeout"}, command)
		}
	}
	f.fails("tree", "give the name of one TemplateInstance")
	f.fails("render --file x", "unknown flag: --file; see template-operator render --help")
}

func TestAnUnknownCommandIsNamed(t *testing.T) {
	f := newFolder(t)
	for args, want := range map[string]string{
		"lisst -n shop":             `unknown command "lisst" for "template-operator"; did you mean list`,
		"-n shop nonsense":          `unknown command "nonsense" for "template-operator"; see template-operator --help`,
		"rollout stats web -n shop": `unknown command "stats" for "template-operator rollout"; did you mean status?`,
		"rollout stats --help":      `unknown command "stats"`,
		"help rollout stats":        `unknown command "stats"`,
		"completion csh":            `unknown command "csh" for "template-operator completion"`,
		"explain":                   "give the name of one Template",
		"explain web -o wide":       "expected yaml",
		"list --catalog a/b":        "expected the name of a namespace",
	} {
		f.fails(args, want)
	}
	for _, args := range []string{"rollout", "help rollout status", "help"} {
		assert.Contains(t, f.output(args), "Usage:", args)
	}
}

func TestThePluginGoesByKubectlsName(t *testing.T) {
	f := newFolder(t)
	f.callAs("kubectl-template")
	assert.Equal(t, wholeOutput, f.output(whole))
	help := f.output("render --help")
	assert.Contains(t, help, "kubectl template render -f template.yaml")
	assert.NotContains(t, help, "template-operator")

	f.callAs("kubectl_complete-template")
	assert.Regexp(t, `^render\t.*\n:4\n$`, f.output("ren"))
}

func TestCompletion(t *testing.T) {
	f := newFolder(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, f.output("completion "+shell), "__complete", shell)
	}
	assert.Equal(t, "yaml\njson\n:4\n", f.Run("", "__complete", "render", "-o", "").Stdout)
	assert.Equal(t, "yaml\nyml\njson\n:8\n", f.Run("", "__complete", "diff", "-f", "").Stdout)
	f.write("config", "{apiVersion: v1, kind: Config, contexts: [{name: b}, {name: a}]}")
	assert.Equal(t, "a\nb\n:4\n", f.Run("", "__complete", "tree", "--kubeconfig", "config", "--context", "").Stdout)
}

func TestDiffFailsWithTheExitCode2(t *testing.T) {
	f := newFolder(t)
	f.write("old.yaml", v1alpha1Template)
	const instance = "\nkind: TemplateInstance\nmetadata: {name: a}\nspec: "
	f.write("old-instance.yaml", "apiVersion: templates.stakater.com/v1alpha1"+instance+"{template: old}")
	f.write("misspelt.yaml", "apiVersion: templates.v2.stakater.com/v2alpha1"+instance+"{templateRef: {name: a}, suspended: true}")
	f.write("mistyped.yaml", "apiVersion: templates.v2.stakater.com/v2alpha1"+instance+"{templateRef: {name: a}, suspend: maybe}")
	f.write("set.yaml", v2alpha1Object("TemplateInstanceSet", "templateRef: {name: a}", "namespaceSelector: {matchLabels: {a b: c}}"))
	f.edit("template.yaml", "greeting | quote", "greeting | quoted")
	for args, want := range map[string]string{
		"diff --nonsense":                "unknown flag",
		"diff -o yaml":                   "expected text or json",
		"diff --fail-on=never":           "expected change or failure",
		"diff -f template.yaml":          "there is no kubeconfig",
		"diff -f absent.yaml":            "no such file",
		"diff -f sources.yaml":           "no Template and no TemplateInstance",
		"diff -f instance.yaml":          "there is no kubeconfig",
		"diff -f instance.yaml -n other": "--namespace says other",
		"diff -f misspelt.yaml":          "misspelt.yaml:4: TemplateInstance a: spec.suspended: unknown field",
		"diff -f mistyped.yaml":          "spec.suspend: Invalid value",
		"diff -f old-instance.yaml":      "TemplateInstance a: apiVersion: diff is for templates.v2.stakater.com",
		"diff -f edited.yaml":            "edited.yaml:27:",
		"diff -f set.yaml":               "set.yaml:6: TemplateInstanceSet a: spec.namespaceSelector:",
		"diff -f old.yaml":               "diff is for templates.v2.stakater.com",
		"diff -f template.yaml -n other": "--namespace says other",
	} {
		r := f.Run("", strings.Fields(args)...)
		assert.Equal(t, 2, r.Code, args)
		assert.Contains(t, r.Stderr, want)
	}
	r := f.Run("", "diff", "-f", "misspelt.yaml", "-o", "json", "--fail-on=failure")
	assert.Equal(t, 2, r.Code)
	assert.JSONEq(t, `{"formatVersion": 1, "wouldChange": false, "wouldFail": false, "failures": [], "templates": [], "sets": [], "instances": [], "warnings": [],
		"errors": ["misspelt.yaml:4: TemplateInstance a: spec.suspended: unknown field; check its spelling and indentation"]}`, r.Stdout)
}
