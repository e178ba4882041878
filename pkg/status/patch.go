package status

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Patch replaces the status of the object with this UID with this JSON. It has no resourceVersion
// precondition, because an edit to the spec during a reconcile must not lose what that reconcile did.
func Patch(uid types.UID, status []byte) client.Patch {
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op":"test","path":"/metadata/uid","value":%s},{"op":"add","path":"/status","value":%s}]`, object.Encode(uid), status))
}
