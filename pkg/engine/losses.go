package engine

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// LossReason is that of the Warning Event for a Loss, in both APIs.
const LossReason = "GeneratedValueChanged"

// Loss is a live generated value that a reconcile replaces or drops.
type Loss struct {
	ID object.ID
	// Key is empty unless the object is a Secret.
	Key string
	// Dropped says that nothing takes its place.
	Dropped bool
	// Presumed says that the value does not show in the key, which changes just as a value goes that shows nowhere. The
	// template may have hashed or cut it.
	Presumed bool
}

// Describe says which value it is, given a name for the object.
func (l Loss) Describe(name string) string {
	value := "the generated value in "
	if l.Presumed {
		value = "what may be a generated value in "
	}
	if l.Key == "" {
		return value + name
	}
	return fmt.Sprintf("%skey %q of %s", value, l.Key, name)
}

// DescribeLosses returns the note of an Event that tells of some losses, with the secrets masked.
func DescribeLosses(losses []Loss, secrets []string) string {
	lines := make([]string, len(losses))
	for i, loss := range losses {
		lines[i] = "replaced " + loss.Describe(loss.ID.String())
		if loss.Dropped {
			lines[i] = "dropped " + loss.Describe(loss.ID.String())
		}
	}
	return mask.Apply(messages.List(lines, "; "), secrets)
}

// edit is a change to a live object. after is nil if the object is deleted.
type edit struct{ before, after *unstructured.Unstructured }

// hasValues reports whether the instance has, or has had, a record.
func (d *Desired) hasValues() bool {
	for _, result := range d.renders {
		if result.Generated != nil {
			return true
		}
	}
	return len(d.records) > 0
}

func (p *Plan) appliedEdits(disposals []*inventory.Disposal) []edit {
	if !p.desired.hasValues() {
		return nil
	}
	var edits []edit
	for _, o := range p.desired.ObjectsAndHooks() {
		if o.Previous != nil && o.Exists() {
			edits = append(edits, edit{o.Previous.Decode(), o.Live().Decode()})
		} else if o.Previous != nil {
			edits = append(edits, edit{o.Previous.Decode(), o.Body()})
		}
	}
	for _, d := range disposals {
		if d.Deleted {
			edits = append(edits, edit{before: d.Decode()})
		}
	}
	return edits
}

func (p *Plan) previewedEdits(preview *Preview) []edit {
	var edits []edit
	for _, change := range preview.Changes {
		if change.Before != nil {
			edits = append(edits, edit{change.Before, change.After})
		}
	}
	for _, hook := range p.dueHooks() {
		if live := p.applier.Inventory.Cached(hook.Kind.Resource, hook.ID); live != nil && slices.Contains(preview.Hooks, hook.ID) {
			edits = append(edits, edit{live.Decode(), hook.Body()})
		}
	}
	for _, item := range p.prune.outgoing {
		if item.PruneDeletes() && slices.Contains(slices.Concat(preview.Deleted, preview.Blocked), item.ID) {
			edits = append(edits, edit{before: item.Decode()})
		}
	}
	return edits
}

// valueChanges holds the generated values on both sides of a reconcile.
type valueChanges struct {
	// stored holds those of the records, and added those that only the render has.
	stored, added []generated.Value
	// rendered holds the strings in the rendered objects.
	rendered []string
	// hidden says that a call's value goes which none of the edited objects shows.
	hidden bool
}

// lossesIn returns the generated values that some edits take out of the cluster.
func (d *Desired) lossesIn(edits []edit) []Loss {
	if len(edits) == 0 || !d.hasValues() {
		return nil
	}
	changes := d.valueChanges(edits)
	var losses []Loss
	for _, e := range edits {
		before, after := placesIn(e.before), placesIn(e.after)
		for _, key := range slices.Sorted(maps.Keys(before)) {
			_, stays := after[key]
			if lost, presumed := changes.judge(before[key], after[key], key != ""); lost {
				losses = append(losses, Loss{ID: object.IDOf(e.before), Key: key, Dropped: !stays, Presumed: presumed})
			}
		}
	}
	return losses
}

func (d *Desired) valueChanges(edits []edit) valueChanges {
	var c valueChanges
	var next []generated.Value
	for _, record := range d.records {
		c.stored = append(c.stored, generated.Values(record)...)
	}
	for _, result := range d.renders {
		next = append(next, generated.Values(result.Generated)...)
	}
	for _, o := range d.ObjectsAndHooks() {
		c.rendered = append(c.rendered, object.Texts(o.Body())...)
	}
	var live []string
	for _, e := range edits {
		live = append(live, object.Texts(e.before)...)
	}
	c.added = without(next, c.stored)
	c.hidden = slices.ContainsFunc(without(c.stored, next), func(value generated.Value) bool {
		return value.Function != "" && !slices.ContainsFunc(live, value.In)
	})
	return c
}

func without(values, others []generated.Value) []generated.Value {
	ids := sets.Set[string]{}
	for _, value := range others {
		ids.Insert(value.ID)
	}
	return slices.DeleteFunc(slices.Clone(values), func(value generated.Value) bool { return ids.Has(value.ID) })
}

// judge reports whether a place loses a generated value, given its strings before and after.
func (c valueChanges) judge(before, after []string, isKey bool) (lost, presumed bool) {
	if slices.Equal(before, after) {
		return false, false
	}
	for _, value := range c.stored {
		if slices.ContainsFunc(before, value.In) && !slices.ContainsFunc(after, value.In) {
			// A value that follows its renamed object is not lost.
			lost = lost || (isKey && after != nil) || !slices.ContainsFunc(c.rendered, value.In)
		}
	}
	if lost || !isKey || before[0] == "" {
		return lost, false
	}
	// Without the record, only the new value shows that the old one was generated.
	if slices.ContainsFunc(c.added, func(value generated.Value) bool { return after != nil && value.In(after[0]) && !value.In(before[0]) }) {
		return true, false
	}
	return c.hidden, c.hidden
}

// placesIn returns the value of each key of a Secret or, under "", the strings in an object of another kind.
func placesIn(u *unstructured.Unstructured) map[string][]string {
	places := map[string][]string{}
	switch {
	case u == nil:
	case u.GroupVersionKind().GroupKind() == object.Secret:
		for key, value := range secretKeys(u) {
			places[key] = []string{value}
		}
	default:
		places[""] = object.Texts(u)
	}
	return places
}
