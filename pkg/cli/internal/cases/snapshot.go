package cases

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

var (
	notInFileName = regexp.MustCompile(`[^\pL\pN]+`)
	lineEndings   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// snapshotName is relative to the case's folder. A case cannot choose it, so that --update overwrites no other file. It
// does not end in .yaml, so that neither kubectl nor render takes a snapshot for a manifest.
func (c *testCase) snapshotName() string {
	name := strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(norm.NFC.String(c.Name)), "-"), "-")
	return filepath.Join("snapshots", caseFileName.ReplaceAllString(filepath.Base(c.document.File), "")+"."+name+".snap")
}

// unusedSnapshots returns the snapshots that are named after the file of some cases, and that none of them expects.
func unusedSnapshots(cases []*testCase) (paths []string) {
	// What is left of a snapshot's name without its last two parts is that of its file.
	fileOf := func(path string) string {
		name := strings.TrimSuffix(path, ".snap")
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	pathOf := func(c *testCase) string { return c.resolve(c.snapshotName()) }
	first := pathOf(cases[0])
	entries, _ := os.ReadDir(filepath.Dir(first)) // There need not be any snapshots.
	for _, found := range entries {
		path := filepath.Join(filepath.Dir(first), found.Name())
		used := slices.ContainsFunc(cases, func(c *testCase) bool { return c.Expect.Snapshot && pathOf(c) == path })
		if !used && filepath.Ext(path) == ".snap" && fileOf(path) == fileOf(first) {
			paths = append(paths, path)
		}
	}
	return paths
}

// checkSnapshot reports whether it has written the snapshot, which it does only with update, and only if that differs.
func (o *outcome) checkSnapshot(update bool) (written bool, err error) {
	const field = "expect.snapshot"
	var rendered strings.Builder
	for _, u := range o.objects {
		text, _ := yamltext.Marshal(u.Object) // It is made of JSON's types.
		fmt.Fprintf(&rendered, "---\n%s", text)
	}
	path := o.resolve(o.snapshotName())
	text, err := input.ReadText(path)
	before, after := linesOf(string(text)), linesOf(rendered.String())
	switch {
	case err == nil && (slices.Equal(before, after) || holdsExactly(text, o.objects)):
		return false, nil
	case update:
		if err := o.writeSnapshot(rendered.String()); err != nil {
			return false, o.faultf(field, "writing %s: %v", path, err)
		}
		return true, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, o.faultf(field, "%s does not exist; write it with --update", path)
	case err != nil:
		return false, o.faultf(field, "%v", err)
	}
	first := 0
	for first < min(len(before), len(after)) && before[first] == after[first] {
		first++
	}
	// Writing to memory cannot fail.
	changes, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: before, B: after, FromFile: "snapshot", ToFile: "rendered", Context: 3})
	return false, o.faultf(field, "the render differs from %s:%d; if that is intended, run with --update\n%s", path, first+1, changes)
}

// holdsExactly lets a snapshot have comments, and another layout.
func holdsExactly(snapshot []byte, objects []*unstructured.Unstructured) bool {
	documents, err := manifest.Parse(snapshot, 0)
	return err == nil && slices.EqualFunc(documents, objects, func(saved manifest.Document, u *unstructured.Unstructured) bool {
		return reflect.DeepEqual(saved.Object.Object, u.Object)
	})
}

// linesOf passes over what Git and editors change: line endings, and the line breaks at the end.
func linesOf(text string) []string {
	return difflib.SplitLines(strings.TrimRight(lineEndings.Replace(text), "\n"))
}

// writeSnapshot follows no link out of the folder of snapshots.
func (c *testCase) writeSnapshot(text string) error {
	folder, name := filepath.Split(c.resolve(c.snapshotName()))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	return errors.Join(root.WriteFile(name, []byte(text), 0o644), root.Close())
}
