package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	// MaxObject is etcd's default limit on a request, less room for its key and for later marks. managedFields
	// need none, since the API server drops them from an object that is too large with them.
	MaxObject = 1536<<10 - 32<<10
	// MaxStatus leaves a third of that for the spec to grow into.
	MaxStatus = 1 << 20
	// Small is the size up to which a status is never cut.
	Small = 8 << 10
)

// The lengths to which messages are cut, at first and as a last resort.
const (
	ShortMessage    = 4 << 10
	ShortestMessage = 256
)

// Room returns how many bytes of status can be stored beside an object's metadata and spec.
func Room(metadata *metav1.ObjectMeta, spec any) int {
	stored := *metadata
	stored.ManagedFields = nil
	return max(MaxObject-len(object.Encode(&stored))-len(object.Encode(spec)), Small)
}

// Fit calls the cuts in order, until the JSON of status is no longer than room. Each is told by how many bytes it is
// too long. A status that the server refuses would leave the last one standing, however untrue that has become.
func Fit(status any, room int, cuts ...func(excess int)) {
	for _, cut := range cuts {
		excess := len(object.Encode(status)) - room
		if excess <= 0 {
			return
		}
		cut(excess)
	}
}

// CutMessages returns a cut for Fit that shortens the messages of conditions, in place.
func CutMessages(conditions *[]metav1.Condition, limit int) func(int) {
	return func(int) {
		for i, condition := range *conditions {
			(*conditions)[i].Message = messages.Cut(condition.Message, limit)
		}
	}
}

// DropLast returns items without as many of the last as it takes to save excess bytes of JSON.
func DropLast[T any](items []T, excess int) []T {
	for excess > 0 && len(items) > 0 {
		last := len(items) - 1
		excess -= len(object.Encode(items[last]))
		items = items[:last]
	}
	return items
}
