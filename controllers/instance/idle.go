package instance

import (
	"context"
	"encoding/json"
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

// frozenMark is the stored format of FrozenAnnotation: the part of status that a restore must not lose.
type frozenMark struct {
	Since    metav1.Time                   `json:"since"`
	Template *v2alpha1.ResolvedTemplateRef `json:"template,omitempty"`
	Inputs   string                        `json:"inputs,omitempty"`
	// UIDs holds the instance's own, last, after that of the instance it was restored from.
	UIDs []types.UID `json:"uids"`
}

// mark returns the zero mark if there is none, or none that can be read.
func (p *pass) mark() frozenMark {
	var mark frozenMark
	if json.Unmarshal([]byte(p.frozen), &mark) != nil || mark.Since.IsZero() {
		return frozenMark{}
	}
	return mark
}

// checkIdle ends the pass for a frozen or suspended instance.
func (r *Reconciler) checkIdle(_ context.Context, p *pass) error {
	mode := p.template.Spec.SyncMode()
	suspended := p.instance.Suspended(p.template)
	if mode != v2alpha1.SyncModeOff {
		p.frozen = ""
	} else if err := p.restoreFrozen(); err != nil {
		return err
	}
	frozen := mode == v2alpha1.SyncModeOff && p.status.FirstAppliedAt != nil
	if frozen {
		r.freeze(p)
	}
	if suspended {
		p.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, v2alpha1.ReasonSuspended,
			"nothing is applied, repaired or pruned while spec.suspend is true")
	}
	if frozen || suspended {
		return errIdle
	}
	return nil
}

// restoreFrozen gives an instance that has lost its status the frozen state that it had. A copy that
// came without any of its objects starts afresh, since it has nothing to keep.
func (p *pass) restoreFrozen() error {
	mark := p.mark()
	if p.status.FirstAppliedAt != nil || mark.Since.IsZero() {
		return nil
	}
	items, err := p.inventory.Nominated()
	if await.Pending(err) {
		return err
	}
	if slices.Contains(mark.UIDs, p.instance.UID) || slices.ContainsFunc(items, p.inherits) {
		p.status.FirstAppliedAt, p.status.ResolvedTemplateRef, p.status.InputsDigest = &mark.Since, mark.Template, mark.Inputs
		return nil
	}
	if err != nil {
		return &failure{condition: v2alpha1.ConditionApplied, reason: v2alpha1.ReasonApplyFailed, retry: true,
			message: "this restored instance was frozen, and cannot look for its objects: " + err.Error()}
	}
	if wait := restoreGrace - time.Since(p.since); wait > 0 {
		p.comeBackIn(wait)
		return await.For(await.Watch, "a watch")
	}
	return nil
}

// inherits reports whether an object is the instance's, or was restored along with it.
func (p *pass) inherits(item inventory.Item) bool {
	return p.inventory.Owns(item.Live) ||
		slices.ContainsFunc(p.mark().UIDs, func(uid types.UID) bool { return p.inventory.Restored(item.Live, uid) })
}

func (r *Reconciler) freeze(p *pass) {
	uids := p.mark().UIDs
	if !slices.Contains(uids, p.instance.UID) {
		uids = append(uids[max(len(uids)-1, 0):], p.instance.UID)
	}
	p.frozen = string(object.Encode(frozenMark{
		Since: *p.status.FirstAppliedAt, Template: p.status.ResolvedTemplateRef, Inputs: p.status.InputsDigest, UIDs: uids,
	}))
	for condition, reason := range map[string]string{
		v2alpha1.ConditionParametersValid: v2alpha1.ReasonAllParametersResolved,
		v2alpha1.ConditionRendered:        v2alpha1.ReasonSuccess,
		v2alpha1.ConditionApplied:         v2alpha1.ReasonSuccess,
	} {
		if held := p.conditions.Get(condition); held == nil || held.Status != metav1.ConditionTrue {
			p.succeed(condition, reason, "as of the last complete apply; the instance is frozen")
		}
	}
	message := "sync.mode is off, so the objects were applied once and are now left alone"
	if r.behind(p) {
		message = "changes are waiting: the Template or this instance differs from what was applied, and sync.mode is off; " +
			"set it to revert to apply them"
	}
	p.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, v2alpha1.ReasonFrozen, message)
}

func (r *Reconciler) behind(p *pass) bool {
	if p.status.InputsDigest != "" {
		return p.status.InputsDigest != r.inputsDigest(p)
	}
	// The vendor's operator stores no digest.
	return p.status.ResolvedTemplateRef != nil && p.status.ResolvedTemplateRef.Generation != p.template.Generation
}

// inputsDigest covers what a render depends on, sources aside. It is stored, so it takes in a fixed list
// of fields, and a field that is added to the API changes no digest.
func (r *Reconciler) inputsDigest(p *pass) string {
	spec := p.template.Spec
	defaults := map[string]any{}
	for _, definition := range spec.Parameters {
		defaults[definition.Name] = []any{definition.Type, definition.Value}
	}
	var chart []any
	if helm := spec.Helm; helm != nil {
		repository := helm.Chart.Repository
		chart = []any{repository.URL, repository.Name, repository.Version, helm.ReleaseName, helm.Version, helm.ValuesTemplate}
	}
	inputs := []any{
		spec.GoTemplate, chart, defaults, p.instance.Spec.Parameters, p.instance.Labels,
		p.instance.Annotations[v2alpha1.RegenerateAnnotation],
	}
	return r.Key.Digest(object.Encode(inputs))
}
