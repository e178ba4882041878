package helm

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Definition is what a CRD in a chart's crds/ adds to the cluster's capabilities.
type Definition struct {
	group, kind string
	entries     []string
}

// DefinitionOf reads a CRD as discovery would list it.
func DefinitionOf(crd *unstructured.Unstructured) Definition {
	var d Definition
	d.group, _, _ = unstructured.NestedString(crd.Object, "spec", "group")
	d.kind, _, _ = unstructured.NestedString(crd.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, item := range list {
		version, _ := item.(map[string]any)
		if name, _ := version["name"].(string); version["served"] == true {
			api := d.group + "/" + name
			d.entries = append(d.entries, api, api+"/"+d.kind)
			if scale, _, _ := unstructured.NestedFieldNoCopy(version, "subresources", "scale"); scale != nil {
				d.entries = append(d.entries, api+"/Scale")
			}
		}
	}
	return d
}

// WithDefinitions returns the capabilities that a cluster will have once the chart's CRDs are created, which
// Helm does before it renders. A CRD that exists is never changed, so it adds nothing. The cluster's API
// versions must be sorted.
func (c *Chart) WithDefinitions(cluster Capabilities, definitions []Definition) Capabilities {
	var added []string
	for _, d := range definitions {
		if !d.isServed(cluster.APIVersions) {
			added = append(added, d.entries...)
		}
	}
	if len(added) == 0 {
		return cluster
	}
	if len(cluster.APIVersions) == 0 {
		cluster.APIVersions = c.sdk.defaultAPIs()
	}
	added = append(added, cluster.APIVersions...)
	slices.Sort(added)
	cluster.APIVersions = slices.Compact(added)
	return cluster
}

func (d Definition) isServed(sorted []string) bool {
	prefix, suffix := d.group+"/", "/"+d.kind
	first, _ := slices.BinarySearch(sorted, prefix)
	for _, entry := range sorted[first:] {
		if !strings.HasPrefix(entry, prefix) {
			break
		}
		if strings.HasSuffix(entry, suffix) {
			return true
		}
	}
	return false
}
