package controlplane

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"sync"
)

// Build compiles the operator to the path binary.
func Build(binary string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	// Unlike `go build`, this caches the linked program, so the suites link it once between them.
	build := exec.Command("go", "run", "-C", root, fmt.Sprint("-race=", Race), "-exec=cp", ".", binary)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the manager: %w\n%s", err, output)
	}
	return nil
}

// TouchSources keeps `go test` from replaying a cached result after the manager has changed. The
// cache knows only the files that the test process itself looks at while tests run.
var TouchSources = sync.OnceValue(func() error {
	root, err := Root()
	if err != nil {
		return err
	}
	for _, source := range []string{"main.go", "go.mod", "apis", "config", "controllers", "pkg"} {
		err := filepath.WalkDir(filepath.Join(root, source), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
})
