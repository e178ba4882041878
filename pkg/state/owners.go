package state

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Owners returns the key of every record.
func (r *Records) Owners() []types.NamespacedName {
	var keys []types.NamespacedName
	for _, live := range r.feed.List() {
		namespace, name, _ := strings.Cut(live.Annotations[recordOwner], "/")
		keys = append(keys, types.NamespacedName{Namespace: namespace, Name: name})
	}
	return keys
}
