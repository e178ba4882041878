package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
)

// NeededApproval returns the digest that approves the deletion of these objects, out of base, or "" if they are within
// the limit or already approved. It covers their UIDs, and so not objects that came back under the same names.
func NeededApproval(deleted []types.UID, base int, maxPercent int32, approval string) string {
	uids := sha256.New()
	for _, uid := range deleted {
		fmt.Fprintln(uids, uid)
	}
	digest := hex.EncodeToString(uids.Sum(nil)[:8])
	if len(deleted)*100 <= base*int(maxPercent) || approval == digest {
		return ""
	}
	return digest
}
