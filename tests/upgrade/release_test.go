//go:build upgrade

package upgrade

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// release is a version that users may be running.
type release struct {
	name   string
	commit string
}

// releases lists the versions from which an upgrade must work. Every test runs once for each.
var releases = []release{
	{name: "v0.1.0", commit: "6a8b50c61d6886b5bb6da72d88257dee5ebf6bae"},
}

// build is a source tree and the program that was compiled from it.
type build struct {
	root   string
	binary string
}

// forEachRelease runs a subtest for each release.
func forEachRelease(t *testing.T, test func(t *testing.T, released, current build)) {
	t.Helper()
	root, err := controlplane.Root()
	require.NoError(t, err)
	current := compile(t, root)
	for _, release := range releases {
		t.Run(release.name, func(t *testing.T) {
			sources, err := extract(root, release.commit, releaseCache(t))
			require.NoError(t, err)
			test(t, compile(t, sources), current)
		})
	}
}

// releaseCache returns the folder for the sources of releases. It is beside the tools that make caches.
// The Go build cache includes a package's path in its keys, so a temporary folder would be compiled every time.
func releaseCache(t *testing.T) string {
	t.Helper()
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	return filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "template-operator", "releases")
}

// extract returns a folder in cache that holds the files of a commit.
func extract(repository, commit, cache string) (string, error) {
	if _, err := output(repository, "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return "", fmt.Errorf("the released commit %s is not in the history of %s; in a shallow clone, run `git fetch --unshallow`: %w",
			commit, repository, err)
	}
	folder := filepath.Join(cache, commit)
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return "", err
	}
	// The folder gets its name last, so that an interrupted run leaves no partial release.
	scratch, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	archive := filepath.Join(scratch, "sources.tar")
	if _, err := output(repository, "git", "archive", "--prefix=sources/", "--output="+archive, commit); err != nil {
		return "", err
	}
	if _, err := output(scratch, "tar", "-xf", archive); err != nil {
		return "", err
	}
	// If the folder exists by now, another run has extracted the same files.
	if err := os.Rename(filepath.Join(scratch, "sources"), folder); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return folder, nil
}

func compile(t *testing.T, root string) build {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "template-operator")
	// Unlike `go build`, this caches the linked program.
	_, err := output(root, "go", "run", "-exec=cp", ".", binary)
	require.NoError(t, err)
	return build{root: root, binary: binary}
}

// output runs a program in a folder, and returns its standard output.
func output(folder, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = folder, &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return string(stdout), nil
}

func TestMissingCommitSaysHowToFetchIt(t *testing.T) {
	repository := t.TempDir()
	_, err := output(repository, "git", "init")
	require.NoError(t, err)

	_, err = extract(repository, releases[0].commit, t.TempDir())
	assert.ErrorContains(t, err, releases[0].commit)
	assert.ErrorContains(t, err, "git fetch --unshallow")
}
