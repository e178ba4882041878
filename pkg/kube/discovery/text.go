package discovery

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// FormatGVK spells a kind as status.trackedGVKs does: group/version/kind.
func FormatGVK(gvk schema.GroupVersionKind) string {
	return gvk.Group + "/" + gvk.Version + "/" + gvk.Kind
}

// ParseGVKs reads what FormatGVK writes, and skips anything else.
func ParseGVKs(texts []string) []schema.GroupVersionKind {
	var found []schema.GroupVersionKind
	for _, text := range texts {
		if parts := strings.Split(text, "/"); len(parts) == 3 {
			found = append(found, schema.GroupVersionKind{Group: parts[0], Version: parts[1], Kind: parts[2]})
		}
	}
	return found
}
