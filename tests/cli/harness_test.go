// Package cli runs the commands that need no cluster, as the built binary.
package cli

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "template-operator-cli-")
	if err == nil {
		binary = filepath.Join(dir, "template-operator")
		if err = controlplane.Build(binary); err == nil {
			m.Run()
		}
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// folder is where one test runs commands. It starts as a copy of testdata, and has no kubeconfig.
type folder struct {
	t       *testing.T
	path    string
	program string
	env     []string
}

func newFolder(t *testing.T) *folder {
	t.Helper()
	t.Parallel()
	require.NoError(t, controlplane.TouchSources())
	f := &folder{t: t, path: t.TempDir(), program: binary}
	require.NoError(t, os.CopyFS(f.path, os.DirFS("testdata")))
	f.env = []string{"HOME=" + t.TempDir()}
	return f
}

func (f *folder) read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.path, name))
	require.NoError(f.t, err)
	return string(text)
}

func (f *folder) write(name, text string) {
	f.t.Helper()
	path := filepath.Join(f.path, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.t, os.WriteFile(path, []byte(text), 0o600))
}

// edit writes a copy of a file, with one replacement, as "edited.yaml".
func (f *folder) edit(name, old, replacement string) {
	f.t.Helper()
	require.Contains(f.t, f.read(name), old)
	f.write("edited.yaml", strings.Replace(f.read(name), old, replacement, 1))
}

type result struct {
	stdout, stderr string
	code           int
}

func (f *folder) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.t.Context(), f.program, args...)
	cmd.Dir, cmd.Env = f.path, f.env
	return cmd
}

func (f *folder) pipe(stdin string, args ...string) result {
	f.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := f.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		require.ErrorAs(f.t, err, new(*exec.ExitError))
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// output splits its arguments at spaces, as do objects and fails.
func (f *folder) output(args string) string {
	f.t.Helper()
	r := f.pipe("", strings.Fields(args)...)
	require.Zero(f.t, r.code, "%s: %s", args, r.stderr)
	return r.stdout
}

// objects returns what a command prints, by "Kind namespace/name".
func (f *folder) objects(args string) map[string]*unstructured.Unstructured {
	f.t.Helper()
	documents, err := manifest.Parse([]byte(f.output(args)), 0)
	require.NoError(f.t, err)
	objects := map[string]*unstructured.Unstructured{}
	for _, d := range documents {
		objects[d.Object.GetKind()+" "+d.Object.GetNamespace()+"/"+d.Object.GetName()] = d.Object
	}
	return objects
}

// data returns the data of one object that a command prints.
func (f *folder) data(args, name string) any {
	f.t.Helper()
	objects := f.objects(args)
	require.Contains(f.t, objects, name)
	return objects[name].Object["data"]
}

// fails checks for the exit code 1, no output, and a complaint with each fragment.
func (f *folder) fails(args string, fragments ...string) string {
	f.t.Helper()
	r := f.pipe("", strings.Fields(args)...)
	assert.Equal(f.t, 1, r.code, args)
	assert.Empty(f.t, r.stdout, args)
	for _, fragment := range fragments {
		assert.Contains(f.t, r.stderr, fragment)
	}
	return r.stderr
}

// newer returns an object "a" of the v2 API, with the lines of its spec from line 5 on.
func newer(kind string, spec ...string) string {
	return fmt.Sprintf("apiVersion: templates.v2.stakater.com/v2alpha1\nkind: %s\nmetadata: {name: a}\nspec:\n  %s\n---\n", kind, strings.Join(spec, "\n  "))
}

// body returns the field gotemplate, for one object in flow style on each line.
func body(objects ...string) string {
	return "gotemplate: |\n    " + strings.Join(objects, "\n    ---\n    ")
}
