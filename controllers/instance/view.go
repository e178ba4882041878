package instance

import (
	"errors"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
)

// view is what the last steps left for status to describe. While only the objects' own statuses change,
// it lets the instance's status follow them without running the steps again.
type view struct {
	// template is nil if there is none that serves the instance.
	template *v2alpha1.Template
	secrets  []string
	// unmaskable says that the objects may hold values from Secrets that secrets lacks.
	unmaskable bool
	// objects holds the rendered objects that exist, in order, and absent those that should.
	objects []*object.Live
	absent  []object.ID
	// unnamed counts the absent objects that renderedResources has no room for.
	unnamed int
	// unread says why objects may be incomplete.
	unread error
	// behind says that a suspended instance has changes waiting.
	behind bool
	// settled says that objects are the very versions that a complete apply found or left.
	settled bool
}

// look builds the view from the steps' results. lives are the objects that the instance owns.
func (r *Reconciler) look(p *pass, lives []*object.Live, outcome error) *view {
	v := &view{secrets: p.secrets, settled: p.applied && outcome == nil}
	if p.rendered == nil {
		record, _ := r.Records.Get(p.key) // inheritGenerated has reported the error.
		v.secrets = slices.Concat(v.secrets, render.GeneratedValues(record))
	}
	v.unmaskable = p.resolved == nil && slices.ContainsFunc(p.instance.Status.ResolvedParameters, func(used v2alpha1.ResolvedParameter) bool {
		return parameters.FromSecret(used.ValueFrom)
	})
	// A refused instance must learn nothing of the Template, and have none of its checks run.
	if failed := (*failure)(nil); !errors.As(outcome, &failed) || failed.condition != v2alpha1.ConditionTargetNamespaceAllowed {
		v.template = p.template
	}
	v.behind = v.template != nil && p.instance.Spec.Suspend && !p.applied && !p.isFrozen() && r.behind(p)
	owned := make(map[object.ID]*object.Live, len(lives))
	for _, live := range lives {
		owned[live.ID] = live
	}
	if p.applied {
		p.takeRendered(v, owned)
	} else {
		r.takeListed(p, v, owned)
	}
	slices.SortFunc(v.objects, func(a, b *object.Live) int { return a.ID.Compare(b.ID) })
	return v
}

func (p *pass) takeRendered(v *view, owned map[object.ID]*object.Live) {
	for _, o := range p.objects {
		live := owned[o.ID]
		if v.settled {
			// The watch may show a later version, which has yet to be checked for drift.
			live = o.Live()
		}
		switch {
		case o.Skipped:
		case live != nil && p.inventory.Owns(live):
			v.objects = append(v.objects, live)
		case o.Waiting == "":
			v.absent = append(v.absent, o.ID)
		}
	}
}

// takeListed serves a pass that rendered nothing, for which status says what should exist.
func (r *Reconciler) takeListed(p *pass, v *view, owned map[object.ID]*object.Live) {
	listed, cut := p.stored().Generations, int(p.status.RenderedCount) > len(p.status.RenderedResources)
	// Each finished Job accounts for one rendered object, whether or not its TTL has removed it.
	accounted := len(p.status.FinishedJobs)
	for id, live := range owned {
		_, rendered := listed[id]
		finished := apply.FinishedJob(live) != ""
		if hooks.IsHook(live) || (live.Terminating && (finished || !rendered)) {
			continue
		}
		if v.objects = append(v.objects, live); !finished {
			accounted++
		}
	}
	for id := range listed {
		if owned[id] == nil && !apply.Finished(r.Key, p.status.FinishedJobs, id) {
			v.absent = append(v.absent, id)
		}
	}
	if cut {
		v.unnamed = int(p.status.RenderedCount) - accounted - len(v.absent)
	}
}

// advance takes in the objects' latest versions, and reports whether they differ in status alone.
func (v *view) advance(inv *inventory.Inventory) bool {
	if v == nil || !v.settled {
		return false
	}
	items, err := inv.Nominated()
	if err != nil {
		return false
	}
	latest := make([]*object.Live, 0, len(v.objects))
	for _, item := range items {
		next := len(latest)
		switch {
		case next < len(v.objects) && v.objects[next].ID == item.ID:
			if !v.objects[next].SameButStatus(item.Live) {
				return false
			}
			latest = append(latest, item.Live)
		case inv.Owns(item.Live) && !hooks.IsHook(item.Live):
			return false
		}
	}
	if len(latest) < len(v.objects) {
		return false
	}
	v.objects = latest
	return true
}

// counted returns the objects that health, outputs and declared fields see.
func (v *view) counted() []*object.Live {
	return slices.DeleteFunc(slices.Clone(v.objects), hooks.IsHook)
}
