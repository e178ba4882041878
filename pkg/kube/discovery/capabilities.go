package discovery

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// capabilities is the cluster as a Helm chart sees it.
type capabilities struct {
	kubeVersion string
	// entries holds each group version's "group/version" and "group/version/Kind" names.
	entries map[string][]string
	sorted  []string
	// incomplete says that some group has failed to answer ever since the operator started.
	incomplete bool
}

// Capabilities returns the server's version, and what it serves in both of Helm's forms. The list is
// shared: do not change it.
func (c *Catalog) Capabilities() (kubeVersion string, apiVersions []string) {
	now := c.current.Load()
	return now.kubeVersion, now.sorted
}

// Incomplete reports whether Capabilities lacks the kinds of a group that has never answered.
func (c *Catalog) Incomplete() bool { return c.current.Load().incomplete }

func newCapabilities(version string, lists []*metav1.APIResourceList, failed map[schema.GroupVersion]error, last capabilities) capabilities {
	c := capabilities{kubeVersion: version, entries: map[string][]string{}}
	for _, list := range lists {
		names := []string{list.GroupVersion}
		for _, resource := range list.APIResources {
			names = append(names, list.GroupVersion+"/"+resource.Kind)
		}
		c.entries[list.GroupVersion] = names
	}
	for gv := range failed {
		if c.entries[gv.String()] = last.entries[gv.String()]; len(c.entries[gv.String()]) <= 1 {
			c.entries[gv.String()], c.incomplete = []string{gv.String()}, true
		}
	}
	c.sorted = slices.Concat(slices.Collect(maps.Values(c.entries))...)
	slices.Sort(c.sorted)
	c.sorted = slices.Compact(c.sorted)
	return c
}

func (c capabilities) equal(other capabilities) bool {
	return c.kubeVersion == other.kubeVersion && c.incomplete == other.incomplete && slices.Equal(c.sorted, other.sorted)
}
