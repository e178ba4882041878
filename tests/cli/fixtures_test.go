// Package cli runs the commands that need no cluster, as the built binary.
package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/tests/framework"
)

func TestMain(m *testing.M) { framework.MainWithoutCluster(m) }

// folder is where one test runs commands. It starts as a copy of testdata, and has no kubeconfig.
type folder struct{ framework.Program }

func newFolder(t *testing.T) *folder {
	t.Helper()
	t.Parallel()
	f := &folder{framework.Operator(t)}
	f.Dir = t.TempDir()
	require.NoError(t, os.CopyFS(f.Dir, os.DirFS("testdata")))
	return f
}

func (f *folder) read(name string) string {
	f.T.Helper()
	text, err := os.ReadFile(filepath.Join(f.Dir, name))
	require.NoError(f.T, err)
	return string(text)
}

func (f *folder) write(name, text string) {
	f.T.Helper()
	path := filepath.Join(f.Dir, name)
	require.NoError(f.T, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.T, os.WriteFile(path, []byte(text), 0o600))
}

// edit writes a copy of a file, with one replacement, as "edited.yaml".
func (f *folder) edit(name, old, replacement string) {
	f.T.Helper()
	require.Contains(f.T, f.read(name), old)
	f.write("edited.yaml", strings.Replace(f.read(name), old, replacement, 1))
}

// output splits its arguments at spaces, as do objects and fails.
func (f *folder) output(args string) string {
	f.T.Helper()
	r := f.Run("", strings.Fields(args)...)
	require.Zero(f.T, r.Code, "%s: %s", args, r.Stderr)
	return r.Stdout
}

// objects returns what a command prints, by "Kind namespace/name".
func (f *folder) objects(args string) map[string]*unstructured.Unstructured {
	f.T.Helper()
	documents, err := manifest.Parse([]byte(f.output(args)), 0)
	require.NoError(f.T, err)
	objects := map[string]*unstructured.Unstructured{}
	for _, d := range documents {
		objects[d.Object.GetKind()+" "+d.Object.GetNamespace()+"/"+d.Object.GetName()] = d.Object
	}
	return objects
}

// data returns the data of one object that a command prints.
func (f *folder) data(args, name string) any {
	f.T.Helper()
	objects := f.objects(args)
	require.Contains(f.T, objects, name)
	return objects[name].Object["data"]
}

// fails checks for the exit code 1, no output, and a complaint with each fragment.
func (f *folder) fails(args string, fragments ...string) string {
	f.T.Helper()
	r := f.Run("", strings.Fields(args)...)
	assert.Equal(f.T, 1, r.Code, args)
	assert.Empty(f.T, r.Stdout, args)
	for _, fragment := range fragments {
		assert.Contains(f.T, r.Stderr, fragment)
	}
	return r.Stderr
}

// v2alpha1Object returns an object "a" of the v2 API, with the lines of its spec from line 5 on.
func v2alpha1Object(kind string, spec ...string) string {
	return fmt.Sprintf("apiVersion: templates.v2.stakater.com/v2alpha1\nkind: %s\nmetadata: {name: a}\nspec:\n  %s\n---\n", kind, strings.Join(spec, "\n  "))
}

// body returns the field gotemplate, for one object in flow style on each line.
func body(objects ...string) string {
	return "gotemplate: |\n    " + strings.Join(objects, "\n    ---\n    ")
}
