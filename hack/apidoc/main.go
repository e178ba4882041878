// Command apidoc writes the API reference from folders of CRDs: apidoc FILE FOLDER...
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const heading = `# API reference

` + "`make generate`" + ` writes this page from the CRDs, which ` + "`kubectl explain`" + ` also reads.
` + "`[]`" + ` stands for each item of a list, and ` + "`*`" + ` for each value of a map.
`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: apidoc FILE FOLDER")
	}
	page := &strings.Builder{}
	page.WriteString(heading)
	for _, folder := range args[1:] {
		crds, err := read(folder)
		if err != nil {
			return err
		}
		for _, crd := range crds {
			for _, version := range crd.Spec.Versions {
				writeKind(page, &crd.Spec, &version)
			}
		}
	}
	return os.WriteFile(args[0], []byte(page.String()), 0o644)
}

func read(folder string) ([]apiextensionsv1.CustomResourceDefinition, error) {
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	crds := make([]apiextensionsv1.CustomResourceDefinition, len(files))
	for i, file := range files {
		content, err := os.ReadFile(filepath.Join(folder, file.Name()))
		if err == nil {
			err = yaml.Unmarshal(content, &crds[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	slices.SortFunc(crds, func(a, b apiextensionsv1.CustomResourceDefinition) int {
		return strings.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind)
	})
	return crds, nil
}

func writeKind(page *strings.Builder, crd *apiextensionsv1.CustomResourceDefinitionSpec, version *apiextensionsv1.CustomResourceDefinitionVersion) {
	root := version.Schema.OpenAPIV3Schema
	fmt.Fprintf(page, "\n## %s (%s)\n\n%s\n\n", crd.Names.Kind, version.Name, prose(root.Description))
	fmt.Fprintf(page, "API version `%s/%s`. Scope: %s.", crd.Group, version.Name, crd.Scope)
	for _, name := range crd.Names.ShortNames {
		fmt.Fprintf(page, " Short name `%s`.", name)
	}
	page.WriteString("\n\n| Field | Type | Description |\n|---|---|---|\n")
	for _, common := range []string{"apiVersion", "kind", "metadata"} {
		delete(root.Properties, common)
	}
	(&table{page: page, described: map[string]string{}}).writeFields("", root)
}
