package v2alpha1

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// restoreGrace is how long a restored frozen instance looks for its objects before it starts afresh. The
// watches may be behind, and a restore may bring the objects second.
const restoreGrace = 2 * time.Second

// FrozenMark is the stored format of v2alpha1.FrozenAnnotation: the part of a frozen instance's status that
// a restore must not lose.
type FrozenMark struct {
	Since    metav1.Time                   `json:"since"`
	Template *v2alpha1.ResolvedTemplateRef `json:"template,omitempty"`
	Inputs   string                        `json:"inputs,omitempty"`
	// UIDs holds the instance's own, last, after that of the instance it was restored from.
	UIDs []types.UID `json:"uids"`
}

// ParseFrozenMark returns the zero mark for a text that is empty or cannot be read.
func ParseFrozenMark(text string) FrozenMark {
	var mark FrozenMark
	if json.Unmarshal([]byte(text), &mark) != nil || mark.Since.IsZero() {
		return FrozenMark{}
	}
	return mark
}

// Renew returns the annotation for the frozen instance with this UID and status.
func (m FrozenMark) Renew(uid types.UID, frozen *v2alpha1.TemplateInstanceStatus) string {
	uids := m.UIDs
	if !slices.Contains(uids, uid) {
		uids = append(slices.Clone(uids[max(len(uids)-1, 0):]), uid)
	}
	return string(object.Encode(FrozenMark{Since: *frozen.FirstAppliedAt, Template: frozen.ResolvedTemplateRef, Inputs: frozen.InputsDigest, UIDs: uids}))
}

// Includes reports whether an object is the instance's, or was restored along with it.
func (m FrozenMark) Includes(inv *inventory.Inventory, item inventory.Item) bool {
	return inv.Owns(item.Live) || slices.ContainsFunc(m.UIDs, func(uid types.UID) bool { return inv.Restored(item.Live, uid) })
}

// IsFrozen reports whether an instance has had its one apply under sync.mode off. If it has, but has lost its
// status, into gets back what the mark has kept. A copy that came without any of its objects starts afresh,
// since it has nothing to keep; firstSeen is when the wait for them began.
func (m FrozenMark) IsFrozen(inv *inventory.Inventory, into *v2alpha1.TemplateInstanceStatus, firstSeen time.Time) (bool, error) {
	if into.FirstAppliedAt != nil || m.Since.IsZero() {
		return into.FirstAppliedAt != nil, nil
	}
	items, err := inv.Candidates()
	if await.Pending(err) {
		return false, err
	}
	if slices.Contains(m.UIDs, inv.Owner().UID) || slices.ContainsFunc(items, func(item inventory.Item) bool { return m.Includes(inv, item) }) {
		into.FirstAppliedAt, into.ResolvedTemplateRef, into.InputsDigest = &m.Since, m.Template, m.Inputs
		return true, nil
	}
	if err != nil {
		return false, &Failure{Condition: v2alpha1.ConditionApplied, Reason: v2alpha1.ReasonApplyFailed, Retry: true,
			Err: fmt.Errorf("this restored instance was frozen, and cannot look for its objects: %w", err)}
	}
	if left := restoreGrace - time.Since(firstSeen); left > 0 {
		return false, &await.Error{Cause: await.Restore, What: "the objects of a restored frozen instance", RetryAfter: left}
	}
	return false, nil
}
