package report

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/object"
)

// StatusPatch replaces the status of one very object with this JSON. It has no resourceVersion
// precondition, because an edit to the spec during a pass must not lose the record of what the pass did.
func StatusPatch(uid types.UID, status []byte) client.Patch {
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op":"test","path":"/metadata/uid","value":%s},{"op":"add","path":"/status","value":%s}]`, object.Encode(uid), status))
}
