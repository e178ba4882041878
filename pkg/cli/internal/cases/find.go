package cases

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
)

var (
	caseFileName = regexp.MustCompile(`(?i)\.test\.ya?ml$`)
	dataFileName = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)
)

// find returns the case files in a folder and below it, or the file that path names.
func find(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	files, err := findIn(path, sets.Set[string]{})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no cases; put them in files whose names end in .test.yaml", path)
	}
	return files, err
}

// findIn reads a linked folder once, and under its real path, which is the one that the paths in its cases start from.
func findIn(folder string, seen sets.Set[string]) (files []string, err error) {
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(folder)
	if err != nil || seen.Has(absolute) {
		return nil, err
	}
	seen.Insert(absolute)
	entries, err := os.ReadDir(folder)
	for _, found := range entries {
		path := filepath.Join(folder, found.Name())
		switch info, statErr := os.Stat(path); {
		case strings.HasPrefix(found.Name(), "."):
		case statErr == nil && info.IsDir():
			below, err := findIn(path, seen)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case caseFileName.MatchString(path):
			files = append(files, path)
		case dataFileName.MatchString(path) && holdsCase(path):
			return nil, fmt.Errorf("%s holds a case that would not run; end its name in .test.yaml", path)
		}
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
