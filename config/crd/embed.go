// Package crd builds the generated CRDs into the binary, for the checks that need no cluster.
package crd

import "embed"

// Files holds the CRDs of both API groups, each in a file named GROUP_PLURAL.yaml.
//
//go:embed bases/*.yaml v1alpha1/*.yaml
var Files embed.FS
