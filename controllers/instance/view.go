package instance

import (
	"errors"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/parameters"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// view is what the last full reconcile left for status to describe. While only the objects' own statuses
// change, it lets the instance's status follow them without running the engine again.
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
	// readErr says why objects may be incomplete.
	readErr error

	// behind says that a suspended instance has changes waiting.
	behind bool
	// settled says that objects are the very versions that a complete apply found or left.
	settled bool
}

func (r *Reconciler) newView(s *scope, owned []*object.Live, outcome error) *view {
	v := &view{secrets: s.secrets, settled: s.result.Applied && outcome == nil}
	if s.desired == nil {
		v.secrets = slices.Concat(v.secrets, s.state.engine.GeneratedValues())
	}
	v.unmaskable = s.parameters == nil && slices.ContainsFunc(s.instance.Status.ResolvedParameters, func(used v2alpha1.ResolvedParameter) bool {
		return parameters.FromSecret(used.ValueFrom)
	})
	// A refused instance must learn nothing of the Template, and have none of its checks run.
	if failure, ok := errors.AsType[*v2spec.Failure](outcome); !ok || failure.Condition != v2alpha1.ConditionTargetNamespaceAllowed {
		v.template = s.template
	}
	v.behind = v.template != nil && s.instance.Spec.Suspend && !s.result.Applied && !s.isFrozen() && r.hasUnappliedChanges(s)

	byID := make(map[object.ID]*object.Live, len(owned))
	for _, live := range owned {
		byID[live.ID] = live
	}
	if s.result.Applied {
		v.addRendered(s.objects(), byID, s.state.engine.Inventory)
	} else {
		v.addListed(&s.stored, byID, r.Engine.Key)
	}
	slices.SortFunc(v.objects, func(a, b *object.Live) int { return a.ID.Compare(b.ID) })
	return v
}

func (v *view) addRendered(rendered []*apply.Object, owned map[object.ID]*object.Live, inv *inventory.Inventory) {
	for _, o := range rendered {
		live := owned[o.ID]
		if v.settled {
			// The watch may show a later version, which has yet to be checked for drift.
			live = o.Live()
		}
		switch {
		case o.Skipped:
		case live != nil && inv.Owns(live):
			v.objects = append(v.objects, live)
		case o.Waiting == "" && !o.Held:
			v.absent = append(v.absent, o.ID)
		}
	}
}

// addListed serves a reconcile that applied nothing, for which status says what should exist.
func (v *view) addListed(stored *engine.State, owned map[object.ID]*object.Live, key secretstore.Key) {
	listed := stored.ObjectIDs()
	// Each finished Job accounts for one rendered object, whether or not its TTL has removed it.
	accounted := len(stored.FinishedJobs)
	for id, live := range owned {
		finished := apply.FinishedJob(live) != ""
		if hooks.IsHook(live) || (live.Terminating && (finished || !listed.Has(id))) {
			continue
		}
		v.objects = append(v.objects, live)
		if !finished {
			accounted++
		}
	}
	for id := range listed {
		if owned[id] == nil && !apply.Finished(key, stored.FinishedJobs, id) {
			v.absent = append(v.absent, id)
		}
	}
	if stored.ObjectCount > len(stored.Objects) {
		v.unnamed = stored.ObjectCount - accounted - len(v.absent)
	}
}

// followStatuses takes in the objects' latest versions, and reports whether they differ in status alone.
func (v *view) followStatuses(inv *inventory.Inventory) bool {
	if v == nil || !v.settled {
		return false
	}
	items, err := inv.Candidates()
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

// withoutHooks returns the objects that health, outputs and status fields see.
func (v *view) withoutHooks() []*object.Live {
	return slices.DeleteFunc(slices.Clone(v.objects), hooks.IsHook)
}
