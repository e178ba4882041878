package main

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// serveDemoChart starts a chart repository that holds the demo's chart.
func serveDemoChart(root string) (*chartserver.Repository, error) {
	const name, version = "cache", "1.0.0"
	folder, files := os.DirFS(filepath.Join(root, "config", "samples", "demo", "helm", "chart")), map[string]string{}
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = string(content)
		return err
	})
	if err != nil {
		return nil, err
	}
	archive, err := chartserver.Pack(name, version, files)
	if err != nil {
		return nil, err
	}
	repository, err := chartserver.NewRepository(chartserver.Options{})
	if err == nil {
		repository.Add(name, version, archive)
	}
	return repository, err
}
