package engine

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Preview is what Apply would do.
type Preview struct {
	Changes []apply.Change
	// Hooks would run.
	Hooks []object.ID
	// Deleted and Orphaned would be pruned, and Blocked would wait for an approval.
	Deleted, Orphaned, Blocked []object.ID
	// Losses holds the live generated values that would be replaced or dropped, by a blocked prune too.
	Losses []Loss
	// Err is the error that Apply would end with, as far as it can be known without running a hook or
	// deleting an object.
	Err error
}

// DryRun is Apply with server-side dry runs in place of its writes.
func (e *Engine) DryRun(ctx context.Context, p *Plan) Preview {
	var preview Preview
	preview.Err = masked(e.dryRun(ctx, p, &preview), p.desired.Secrets)
	return preview
}

func (e *Engine) dryRun(ctx context.Context, p *Plan, preview *Preview) error {
	d := p.desired
	pre, post := e.previewHooks(p)
	if pre != nil {
		return hookFailure(pre)
	}
	if p.prune.searchErr != nil {
		return p.prune.searchErr
	}
	if d.Chart != nil {
		for _, crd := range d.Chart.missingCRDs {
			preview.Changes = append(preview.Changes, apply.Change{ID: object.IDOf(crd), After: crd, Rendered: crd})
		}
	}
	p.applier.Outgoing = p.deletable()
	preview.Changes = append(preview.Changes, p.applier.DryRun(ctx, d.Objects, p.dueHooks())...)
	if !errors.Is(post, hooks.ErrHookFailed) {
		for _, hook := range p.dueHooks() {
			if hook.Err == nil {
				preview.Hooks = append(preview.Hooks, hook.ID)
			}
		}
	}
	p.previewPrune(preview)
	preview.Losses = d.lossesIn(p.previewedEdits(preview))
	if err := summarise(d.Objects, d.Copies, nil); err != nil {
		return err
	}
	return hookFailure(post)
}

func (e *Engine) previewHooks(p *Plan) (pre, post error) {
	if p.desired.Chart == nil {
		return nil, nil
	}
	var definitions []*unstructured.Unstructured
	for _, o := range p.desired.ObjectsAndHooks() {
		definitions = append(definitions, o.Rendered)
	}
	// A hook of a rendered kind is tried again until that kind is served.
	awaitKinds(p.dueHooks(), definitions, "its CRD is rendered too")
	return e.hookRunner(p, nil).Preview()
}

func (p *Plan) previewPrune(preview *Preview) {
	due, postponed := p.splitOutgoing()
	for _, item := range due {
		if item.PruneDeletes() {
			preview.Deleted = append(preview.Deleted, item.ID)
		} else if !item.Terminating {
			preview.Orphaned = append(preview.Orphaned, item.ID)
		}
	}
	for _, item := range postponed {
		if p.prune.blocked != nil && !item.Terminating {
			preview.Blocked = append(preview.Blocked, item.ID)
		}
	}
}
