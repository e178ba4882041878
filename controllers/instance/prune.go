package instance

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// survey sums up the render for pruning, with the namespaces in which an object is not applied.
func (p *pass) survey() (rendered sets.Set[object.ID], renderedKinds sets.Set[discovery.Kind], unsettled sets.Set[string]) {
	rendered, renderedKinds, unsettled = sets.Set[object.ID]{}, sets.Set[discovery.Kind]{}, sets.Set[string]{}
	for _, o := range p.objects {
		rendered.Insert(o.ID)
		renderedKinds.Insert(o.Kind)
		if !o.Settled() {
			unsettled.Insert(o.ID.Namespace, "")
		}
	}
	if p.hooks != nil {
		for _, o := range p.hooks.Kept {
			rendered.Insert(o.ID)
			renderedKinds.Insert(o.Kind)
		}
	}
	return rendered, renderedKinds, unsettled
}

// spares reports whether an orphan stays for now. What failed to apply may be the successor of what
// would be pruned beside it or at cluster scope.
func (p *pass) spares(orphan inventory.Item, unsettled sets.Set[string]) bool {
	return p.unpruned || p.unsure || unsettled.Has(orphan.ID.Namespace)
}

// prune disposes of what has left the render, and lists the instance's objects.
func (r *Reconciler) prune(ctx context.Context, p *pass) error {
	rendered, renderedKinds, unsettled := p.survey()
	var resources []v2alpha1.ResourceReference
	for _, o := range p.objects {
		if o.Err != nil || o.Exists() {
			resources = append(resources, reference(o.ID, o.Kind.GVK.GroupVersion().String(), o.Generation, o.Err != nil))
		}
	}

	orphans, walkErr := p.inventory.Walk(ctx, rendered)
	p.unpruned = r.guardPrune(ctx, p, orphans)
	var due []inventory.Item
	for _, orphan := range orphans {
		if p.spares(orphan, unsettled) {
			resources = append(resources, reference(orphan.ID, orphan.APIVersion, orphan.Generation, false))
		} else {
			due = append(due, orphan)
		}
	}
	p.disposals = p.inventory.Dispose(ctx, due, inventory.Prune)
	left, disposalFailure := p.undisposed(rendered, orphans, walkErr)
	p.list(slices.Concat(resources, left, p.untried()))

	if f := p.applyFailure(); f != nil {
		return f
	}
	if disposalFailure != nil {
		return disposalFailure
	}
	if len(due) == len(orphans) {
		p.inventory.Narrow(renderedKinds)
		p.status.PruneBase = 0
	}
	return nil
}

// untried returns the entries of the listed objects that no watch shows and that this pass put off
// applying. One may only have lost its label, and then its entry is all that leads to it.
func (p *pass) untried() []v2alpha1.ResourceReference {
	postponed := sets.Set[object.ID]{}
	for _, o := range p.objects {
		if o.Err == nil && !o.Exists() && (o.Held || o.Fight != nil) {
			postponed.Insert(o.ID)
		}
	}
	return slices.DeleteFunc(slices.Clone(p.status.RenderedResources), func(resource v2alpha1.ResourceReference) bool {
		return !postponed.Has(idOf(resource))
	})
}

// finish concludes a pass in which every step succeeded.
func (r *Reconciler) finish(_ context.Context, p *pass) error {
	p.succeed(v2alpha1.ConditionApplied, v2alpha1.ReasonSuccess, "every object is applied")
	if p.unpruned {
		return nil
	}
	p.status.InputsDigest = r.inputsDigest(p)
	if p.status.FirstAppliedAt == nil {
		p.status.FirstAppliedAt = &metav1.Time{Time: time.Now().Truncate(time.Second)}
	}
	if p.template.Spec.SyncMode() == v2alpha1.SyncModeOff {
		r.freeze(p)
	}
	return nil
}

// undisposed returns what must stay listed because its disposal failed, and the failure if there is one.
func (p *pass) undisposed(rendered sets.Set[object.ID], found []inventory.Item, walkErr error) ([]v2alpha1.ResourceReference, *failure) {
	f := &failure{condition: v2alpha1.ConditionApplied, reason: v2alpha1.ReasonDisposalFailed, retry: true}
	var left []v2alpha1.ResourceReference
	var causes []string
	for _, d := range p.disposals {
		if d.Err == nil {
			continue
		}
		if len(causes) == 0 {
			f.reason = reasonFor(d.Err, f.reason)
		}
		left = append(left, reference(d.ID, d.APIVersion, d.Generation, true))
		causes = append(causes, fmt.Sprintf("%s could not be removed: %v", d.ID, d.Err))
	}
	if walkErr != nil {
		// An incomplete search is no proof that the other listed objects are gone.
		accounted := rendered.Clone()
		for _, item := range found {
			accounted.Insert(item.ID)
		}
		var unseen []string
		for _, resource := range p.instance.Status.RenderedResources {
			if id := idOf(resource); !accounted.Has(id) {
				resource.Status = v2alpha1.ResourceFailed
				left, unseen = append(left, resource), append(unseen, id.String())
			}
		}
		if causes = append(causes, walkErr.Error()); len(unseen) > 0 {
			causes = append(causes, "still to be removed: "+messages.List(unseen, ", "))
		}
	}
	if len(causes) == 0 {
		return nil, nil
	}
	f.message = messages.List(causes, "\n")
	return left, f
}
