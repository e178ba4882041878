package cases

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
)

var (
	caseFileName = regexp.MustCompile(`(?i)\.test\.ya?ml$`)
	yamlFileName = regexp.MustCompile(`(?i)\.ya?ml$`)
)

// find returns the case files in a folder and below it, or the file that path names.
func find(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, found fs.DirEntry, err error) error {
		file := filepath.Join(path, name)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case name != "." && strings.HasPrefix(found.Name(), "."):
			if found.IsDir() {
				return fs.SkipDir
			}
		case found.IsDir():
		case caseFileName.MatchString(name):
			files = append(files, file)
		case yamlFileName.MatchString(name) && holdsCase(file):
			return fmt.Errorf("%s holds a case that would not run; end its name in .test.yaml", file)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no cases; put them in files whose names end in .test.yaml", path)
	}
	return files, err
}

func holdsCase(file string) bool {
	documents, _ := input.ReadDocuments(file) // Other files need not be YAML at all, such as a chart's templates.
	return slices.ContainsFunc(documents, func(document input.Document) bool {
		fields, _ := document.Data.(map[string]any)
		return fields["template"] != nil && fields["expect"] != nil
	})
}
