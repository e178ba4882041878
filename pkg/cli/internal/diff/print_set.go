package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// These keep what is shown of a set from growing with its namespaces.
const (
	// maxGroups is for the groups of one headline.
	maxGroups = 5
	// maxShown is for the instances whose objects are all shown, for conflicts and for warnings.
	maxShown = 10
)

// The fates of a namespace in which the set writes nothing.
const (
	fateConflict = "would not join"
	fateBlocked  = "would not leave yet"
	fateKept     = "would keep the instance as it is"
)

var fates = map[instanceset.Action]string{
	instanceset.Create:   "would join, with a new instance",
	instanceset.TakeOver: "would join, by a takeover of its instance",
	instanceset.Update:   "would get other values",
	instanceset.Repair:   "would have the instance repaired",
	instanceset.Delete:   "would leave, and lose the instance",
	instanceset.Orphan:   "would leave, and keep the instance",
}

// withoutMembers leaves out the results that are shown with a set.
func (d *Differ) withoutMembers(results []result) []result {
	return slices.DeleteFunc(slices.Clone(results), func(r result) bool {
		return slices.ContainsFunc(d.Cluster.proposals.Sets, func(p *SetProposal) bool { return p.covers(r.key) })
	})
}

// compareMembers compares the instances that the sets would write or delete, unless that is done.
func (d *Differ) compareMembers(ctx context.Context, done []result) []result {
	compared := sets.Set[client.ObjectKey]{}
	for _, r := range done {
		compared.Insert(r.key)
	}
	var instances []v2alpha1.TemplateInstance
	for _, p := range d.Cluster.setInstances {
		instances = append(instances, *p.Instance)
	}
	for _, p := range d.Cluster.proposals.Sets {
		for name, action := range p.actions {
			if action == instanceset.Delete {
				instances = append(instances, *p.members[name].Instance)
			}
		}
	}
	return d.compare(ctx, slices.DeleteFunc(instances, func(instance v2alpha1.TemplateInstance) bool {
		return compared.Has(client.ObjectKeyFromObject(&instance))
	}))
}

// printSet shows what happens to a set's namespaces, and to its instances among the results.
func (d *Differ) printSet(p *SetProposal, all []result) error {
	results := slices.DeleteFunc(slices.Clone(all), func(r result) bool { return !p.covers(r.key) })
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.key.Namespace, b.key.Namespace) })
	grouped := largest(groups(results))
	shown, complete := sample(results, grouped)
	unseen := d.printInstances(shown)

	selected := p.plan.Status(p.members, &p.Set.Status).Instances
	title := fmt.Sprintf("TemplateInstanceSet %s %s.", client.ObjectKeyFromObject(p.Set), p.state())
	if selected == nil {
		title += " It is being deleted."
	} else {
		title += fmt.Sprintf(" It selects %s.", messages.Count(int(selected.Total), "namespace"))
	}
	d.Out.Linef("%s", d.Out.Paint(terminal.Bold, title))
	d.printGroups(p.namespaceGroups())
	if len(results) > 0 {
		heading := fmt.Sprintf("With Template %s:", p.Set.TemplateKey())
		if !complete && !d.SummaryOnly {
			heading = fmt.Sprintf("With Template %s (only the first instance of each group is shown above):", p.Set.TemplateKey())
		}
		d.Out.Linef("%s", d.Out.Paint(terminal.Bold, heading))
		d.printGroups(grouped)
	}
	d.warnOfSet(p, results, creatorsIn(all))
	if set := p.plan.Set; p.plan.Rollout != nil && set.Template != nil {
		return errors.Join(d.printWaves(set.Change(p.members), p.plan.Rollout.Reason == v2alpha1.ReasonHalted), unseen)
	}
	return unseen
}

// namespaceGroups sorts the set's namespaces by what would happen to them.
func (p *SetProposal) namespaceGroups() []*group {
	byFate := map[string]*group{}
	for _, name := range slices.Sorted(maps.Keys(p.members)) {
		m, fate, cause := p.members[name], fates[p.actions[name]], ""
		switch {
		case fate != "":
		case m.Conflict != nil:
			fate, cause = fateConflict, v2alpha1.ReasonOwnershipConflict+": "+m.Conflict.Error()
		case !m.Selected && p.plan.Blocked != nil:
			fate, cause = fateBlocked, p.plan.Blocked.Reason+": "+p.plan.Blocked.Message
		case m.Instance.DeletionTimestamp != nil:
			fate = "would get a new instance, once the one that is being deleted is gone"
		default:
			fate = fateKept
		}
		g := cmp.Or(byFate[fate], &group{headline: fate, fails: cause != ""})
		byFate[fate], g.instances = g, append(g.instances, name)
		if cause = terminal.OneLine(cause); cause != "" && len(g.lines) < maxShown && !slices.Contains(g.lines, cause) {
			g.lines = append(g.lines, cause)
		}
	}
	var sorted []*group
	for _, fate := range slices.Sorted(maps.Keys(byFate)) {
		if fate != fateKept {
			sorted = append(sorted, byFate[fate])
		}
	}
	if kept := byFate[fateKept]; kept != nil {
		sorted = append(sorted, kept)
	}
	return sorted
}

// largest keeps the first groups of each headline, and joins the others into one that has no first result.
func largest(all []*group) (kept []*group) {
	seen := map[string]int{}
	for _, g := range all {
		seen[g.headline]++
		if seen[g.headline] <= maxGroups {
			kept = append(kept, g)
			continue
		}
		if seen[g.headline] == maxGroups+1 {
			kept = append(kept, &group{headline: g.headline + " in other ways", fails: g.fails})
		}
		rest := kept[len(kept)-1]
		rest.instances = append(rest.instances, g.instances...)
	}
	return kept
}

// sample returns the results to show one by one, and reports whether no other has anything to show.
func sample(results []result, grouped []*group) (shown []result, complete bool) {
	shown = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.err == nil && len(r.effects) == 0 && r.failure == "" })
	if len(shown) <= maxShown {
		return shown, true
	}
	// Those that could not be compared all stay, to be counted in the error.
	return slices.DeleteFunc(shown, func(r result) bool {
		return r.err == nil && !slices.ContainsFunc(grouped, func(g *group) bool { return g.first.key == r.key })
	}), false
}

// warnOfSet gives the set's own warnings, and each of its instances' for the first instance that has it.
func (d *Differ) warnOfSet(p *SetProposal, results []result, creators creators) {
	for _, warning := range p.warnings {
		d.Notes.Warn(fmt.Sprintf("TemplateInstanceSet %s: %s", client.ObjectKeyFromObject(p.Set), warning))
	}
	if warnings := p.plan.Set.Warnings(d.Cluster.sets.Trust); warnings != nil {
		for line := range strings.Lines(p.Explain(warnings).Error()) {
			d.Notes.Warn(line)
		}
	}
	given := sets.Set[string]{}
	for _, r := range results {
		for _, warning := range slices.Concat(r.warnings, creators.conflicts(r)) {
			if general := (view{instance: r.key}).generalise(warning); !given.Has(general) && given.Len() < maxShown {
				given.Insert(general)
				d.Notes.Warn(fmt.Sprintf("TemplateInstance %s: %s", r.key, warning))
			}
		}
	}
}
