//go:build upgrade

package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests show that the comparison catches each kind of removal, and accepts additions.

// edit replaces text in a sample, and lists what the comparison must then report.
type edit struct {
	reason   string
	from, to string
	removed  []string
}

func checkEdits(t *testing.T, sample string, read func(*testing.T, string) surface, edits []edit) {
	t.Helper()
	released := read(t, sample)
	for _, e := range edits {
		t.Run(e.reason, func(t *testing.T) {
			require.Contains(t, sample, e.from)
			assert.ElementsMatch(t, e.removed, removed(released, read(t, strings.ReplaceAll(sample, e.from, e.to))))
		})
	}
}

// sourceTree writes files to a new folder, and returns its path.
func sourceTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return root
}

const sampleCRD = `
metadata: {name: widgets}
spec:
  scope: Namespaced
  names: {kind: Widget, shortNames: [wd, wg]}
  versions:
    - name: v1
      served: true
      schema:
        openAPIV3Schema:
          type: object
          required: [size]
          properties:
            size: {type: integer}
            parts: {type: array, items: {type: object, properties: {mode: {type: string, enum: [fast, slow]}}}}
            notes: {type: object, additionalProperties: {type: boolean}}
`

func TestRemovalFromACRDIsCaught(t *testing.T) {
	read := func(t *testing.T, crd string) surface {
		return crdSurface(t, sourceTree(t, map[string]string{"config/crd/bases/widgets.yaml": crd}))
	}
	checkEdits(t, sampleCRD, read, []edit{
		{"a field is renamed", "size", "width", []string{`widgets/v1.size has the type "integer"`}},
		{"a field has another type", "type: integer", "type: string", []string{`widgets/v1.size has the type "integer"`}},
		{"a map holds another type", "type: boolean", "type: string", []string{`widgets/v1.notes.* has the type "boolean"`}},
		{"an enum value in a list is gone", "fast, slow", "fast", []string{`widgets/v1.parts[].mode has the enum value "slow"`}},
		{"a field becomes required", "[size]", "[size, notes]", []string{"widgets/v1.notes is optional"}},
		{"a short name is gone", "wd, wg", "wd", []string{"widgets has the short name wg"}},
		{"a version is not served", "served: true", "served: false", []string{"widgets serves v1"}},
		{"the scope changes", "Namespaced", "Cluster", []string{"widgets is the Namespaced kind Widget"}},
		{"a field and an enum value are added", "slow]}", "slow, idle]}, name: {type: string}", nil},
	})
}

// sampleHelp holds the help of three commands. Each follows a line that names it.
const sampleHelp = `# template-operator
Available Commands:
  rollout     Follow a rollout

Flags:
  -h, --help   help

# template-operator rollout
Available Commands:
  status      Print the state

# template-operator rollout status
Examples:
      --example is no flag

Flags:
  -w, --watch              follow it; see --timeout
      --timeout duration   how long

Global Flags:
      --context string   the context
`

func TestRemovalOfACommandOrFlagIsCaught(t *testing.T) {
	read := func(_ *testing.T, pages string) surface {
		return commandSurface(func(command []string) string {
			_, rest, _ := strings.Cut(pages, "# "+commandName(command)+"\n")
			page, _, _ := strings.Cut(rest, "# ")
			return page
		})
	}
	const status = "template-operator rollout status "
	checkEdits(t, sampleHelp, read, []edit{
		{"a flag is only mentioned", "      --timeout duration   how long\n", "", []string{status + "has the flag --timeout"}},
		{"a shorthand is gone", "-w, ", "    ", []string{status + "has -w for --watch"}},
		{"an inherited flag is renamed", "--context", "--cluster", []string{status + "has the flag --context"}},
		{"a subcommand is renamed", "status", "state", []string{
			status + "is a command", status + "has the flag --watch", status + "has -w for --watch",
			status + "has the flag --timeout", status + "has the flag --context",
		}},
		{"an example changes", "--example", "--other", nil},
		{"a flag is added", "how long\n", "how long\n      --quiet   print nothing\n", nil},
	})
}

const samplePackage = `package v1

type Mode string

const prefix = "example.com/"
const Fast Mode = prefix + "fast"

var Default = 1

type Widget struct {
	Size   int
	hidden bool
}

func (w *Widget) Grow(by int) {}

func Register() {}
`

func TestRemovalFromTheGoAPIIsCaught(t *testing.T) {
	read := func(t *testing.T, source string) surface {
		return goSurface(t, sourceTree(t, map[string]string{"go.mod": "module m", "apis/v1/types.go": source}))
	}
	const fast = `m/apis/v1.Fast is a constant of type m/apis/v1.Mode with the value "example.com/fast"`
	checkEdits(t, samplePackage, read, []edit{
		{"a type is renamed", "Mode", "Speed", []string{"m/apis/v1.Mode is a string", fast}},
		{"a constant is renamed", "Fast", "Quick", []string{fast}},
		{"a constant gets another value from a private one", "example.com", "example.org", []string{fast}},
		{"a variable turns private", "Default", "fallback", []string{"m/apis/v1.Default has the type int"}},
		{"a field has another type", "Size   int", "Size int64", []string{"m/apis/v1.Widget has the field Size int"}},
		{"a method is renamed", "Grow", "Expand", []string{"*m/apis/v1.Widget has the method Grow func(int)"}},
		{"a function takes more", "Register()", "Register(bool)", []string{"m/apis/v1.Register has the type func()"}},
		{"a parameter is renamed", "by int", "amount int", nil},
		{"a private field turns public", "hidden", "Shown", nil},
	})
}
