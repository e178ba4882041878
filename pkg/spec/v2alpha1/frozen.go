package v2alpha1

import (
	"crypto/hmac"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/render/reads"
)

// restoreGrace is how long a restored frozen instance looks for its objects before it starts afresh. The
// watches may be behind, and a restore may bring the objects second.
const restoreGrace = 2 * time.Second

// FrozenMark is the stored format of v2alpha1.FrozenAnnotation: the part of a frozen instance's status that
// a restore must not lose. A tenant can write it, so it counts only together with some proof.
type FrozenMark struct {
	Since    metav1.Time                   `json:"since"`
	Template *v2alpha1.ResolvedTemplateRef `json:"template,omitempty"`
	Inputs   string                        `json:"inputs,omitempty"`
	// UIDs holds the instance's own, last, after that of the instance it was restored from.
	UIDs []types.UID `json:"uids"`
	// Signature is a keyed digest of the rest and of the instance's name. The first release stored none.
	Signature string `json:"signature,omitempty"`
}

// ParseFrozenMark returns the zero mark for a text that is empty or cannot be read.
func ParseFrozenMark(text string) FrozenMark {
	var mark FrozenMark
	if text == "" || json.Unmarshal([]byte(text), &mark) != nil || mark.Since.IsZero() {
		return FrozenMark{}
	}
	return mark
}

// Renew returns the annotation for a frozen instance with this status.
func (m FrozenMark) Renew(key secretstore.Key, instance *v2alpha1.TemplateInstance, frozen *v2alpha1.TemplateInstanceStatus) string {
	uids := m.UIDs
	if !m.isFor(instance.UID) {
		uids = append(slices.Clone(uids), instance.UID)
	}
	next := FrozenMark{Since: *frozen.FirstAppliedAt, Template: frozen.ResolvedTemplateRef, Inputs: frozen.InputsDigest, UIDs: uids[max(len(uids)-2, 0):]}
	// The first release's mark stays while it is right, so that an upgrade writes to no instance.
	if m.Signature != "" || !equality.Semantic.DeepEqual(m, next) {
		next.Signature = next.sign(key, instance.Name)
	}
	return string(object.Encode(next))
}

func (m FrozenMark) isFor(uid types.UID) bool { return len(m.UIDs) > 0 && m.UIDs[len(m.UIDs)-1] == uid }

// sign leaves out the namespace, since an instance may be restored into another.
func (m FrozenMark) sign(key secretstore.Key, name string) string {
	m.Signature = ""
	return key.Digest(object.Encode([]any{v2alpha1.FrozenAnnotation, name, m}))
}

// Includes reports whether an object is the instance's, or was restored along with it.
func (m FrozenMark) Includes(inv *inventory.Inventory, item inventory.Item) bool {
	return inv.Owns(item.Live) || slices.ContainsFunc(m.UIDs, func(uid types.UID) bool { return inv.Restored(item.Live, uid) })
}

// Restore decides whether an instance under sync.mode off has had its one apply.
type Restore struct {
	Mark      FrozenMark
	Key       secretstore.Key
	Inventory *inventory.Inventory
	Template  *v2alpha1.Template
	Instance  *v2alpha1.TemplateInstance
	// Status is the instance's next. If the last one was lost, it gets back what the mark has kept.
	Status *v2alpha1.TemplateInstanceStatus
}

// claimed reports whether the mark says more than status does. The objects of an instance that has begun to apply
// would only bear it out falsely.
func (r Restore) claimed() bool {
	return !r.Mark.Since.IsZero() && r.Status.ResolvedTemplateRef == nil
}

func (r Restore) accept() {
	r.Status.FirstAppliedAt, r.Status.ResolvedTemplateRef, r.Status.InputsDigest = &r.Mark.Since, r.Mark.Template, r.Mark.Inputs
}

// IsFrozen reports whether status says so, or a mark that was made with the operator's key. A copy that came without
// any of its objects starts afresh, since it has nothing to keep; firstSeen is when the wait for them began.
func (r Restore) IsFrozen(firstSeen time.Time) (bool, error) {
	if r.Status.FirstAppliedAt != nil || !r.claimed() {
		return r.Status.FirstAppliedAt != nil, nil
	}
	items, err := r.Inventory.Candidates()
	if await.Pending(err) {
		return false, err
	}
	m := r.Mark
	signed := hmac.Equal([]byte(m.Signature), []byte(m.sign(r.Key, r.Instance.Name)))
	found := slices.ContainsFunc(items, func(item inventory.Item) bool { return m.Includes(r.Inventory, item) })
	// The first release's marks have the keyed digest of the inputs alone, which holds while no change is waiting.
	// Its Templates could not read the namespace.
	proven := signed || (m.Signature == "" && m.Inputs == InputsDigest(r.Key, r.Template, r.Instance, nil, reads.Set{}))
	if (signed && m.isFor(r.Instance.UID)) || (found && proven) {
		r.accept()
		return true, nil
	}
	if found {
		return false, nil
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

// Guard keeps an instance whose mark is unproven from pruning, since what it finds may have been restored all the same.
func (r Restore) Guard(input *engine.Input) {
	if !r.Mark.Since.IsZero() {
		input.Policy.Spare = func(object.ID) bool { return true }
	}
}

// IsFrozenWith is for an instance that IsFrozen could not vouch for, as when the operator's key is lost. It is taken
// to be frozen if its Template renders, and one of the rendered objects was restored with it.
func (r Restore) IsFrozenWith(desired *engine.Desired) bool {
	if !r.claimed() {
		return false
	}
	rendered := desired.IDs()
	items, _ := r.Inventory.Candidates() // IsFrozen has reported the error, unless it found objects.
	if !slices.ContainsFunc(items, func(item inventory.Item) bool { return rendered.Has(item.ID) && r.Mark.Includes(r.Inventory, item) }) {
		return false
	}
	r.accept()
	return true
}
