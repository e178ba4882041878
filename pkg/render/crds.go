package render

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/helm"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// crdFile is one file in a chart's crds/. CRDs are often larger than all the rest, and are seldom read.
type crdFile struct {
	// Packed holds its documents, compressed.
	Packed  []byte             `json:"packed"`
	Defines []schema.GroupKind `json:"defines,omitempty"`
	Weight  int64              `json:"weight"`

	// definitions stays in the worker.
	definitions []helm.Definition
}

// DefinedKinds returns the kinds that the chart's crds/ folder defines, without decoding the CRDs.
func (r *Result) DefinedKinds() (defined []schema.GroupKind) {
	for _, file := range r.crds {
		defined = append(defined, file.Defines...)
	}
	return defined
}

// CRDs returns a fresh copy of the objects in crds/ of a chart and its enabled subcharts. If two have the same
// name the first counts, as in Helm. They can be large, so a caller should not ask in every reconcile.
func (r *Result) CRDs() (crds []manifest.Document, err error) {
	seen := map[[3]string]bool{}
	for _, file := range r.crds {
		var documents []document
		if err := generated.Decompress(file.Packed, &documents); err != nil {
			return nil, fmt.Errorf("decoding the chart's CRDs: %w", err)
		}
		for _, d := range documents {
			crd, err := d.decode()
			if err != nil {
				return nil, err
			}
			if id := [3]string{crd.Object.GetKind(), crd.Object.GetNamespace(), crd.Object.GetName()}; !seen[id] {
				seen[id], crds = true, append(crds, crd)
			}
		}
	}
	return crds, nil
}

func (c *cachedChart) packedCRDs(values map[string]any, limits Limits) ([]crdFile, error) {
	files, err := c.CRDFiles(values)
	if err != nil {
		return nil, err
	}
	var all []crdFile
	for _, file := range files {
		cached, _ := c.crds.Load(file.Name)
		packed, ok := cached.(crdFile)
		if !ok {
			if packed, err = packCRDs(file, limits); err != nil {
				return nil, err
			}
			c.crds.Store(file.Name, packed)
		}
		all = append(all, packed)
	}
	return all, nil
}

func definitionsIn(files []crdFile) (all []helm.Definition) {
	for _, file := range files {
		all = append(all, file.definitions...)
	}
	return all
}

func packCRDs(file helm.File, limits Limits) (packed crdFile, err error) {
	parsed, err := helm.ReadCRDs(file)
	if err != nil {
		return packed, fmt.Errorf("the chart's file %w", err)
	}
	for _, d := range parsed {
		if kind, isCRD := discovery.DefinedBy(d.Object); isCRD {
			packed.Defines = append(packed.Defines, kind.GVK.GroupKind())
			packed.definitions = append(packed.definitions, helm.DefinitionOf(d.Object))
		}
	}
	documents, err := encodeDocuments(parsed, limits)
	for _, d := range documents {
		packed.Weight += d.weigh()
	}
	if err == nil {
		packed.Packed, err = generated.Compress(documents)
	}
	return packed, err
}
