package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// These keep what is shown of a set from growing with its namespaces.
const (
	// maxGroups is for the groups of one headline.
	maxGroups = 5
	// maxShown is for the instances whose objects are all shown, for conflicts and for warnings.
	maxShown = 10
)

var setActionTexts = map[SetAction]string{
	SetJoin:     "would join, with a new instance",
	SetTakeOver: "would join, by a takeover of its instance",
	SetRejoin:   "would get a new instance, once the one that is being deleted is gone",
	SetConflict: "would not join",
	SetUpdate:   "would get other values",
	SetRepair:   "would have the instance repaired",
	SetDelete:   "would leave, and lose the instance",
	SetOrphan:   "would leave, and keep the instance",
	SetBlocked:  "would not leave yet",
	SetKeep:     "would keep the instance as it is",
}

// printSet shows what happens to a set's namespaces, and to its instances.
func (p Printer) printSet(s *Set) {
	grouped := largest(groups(s.instances))
	shown, complete := sample(s.instances, grouped)
	for _, instance := range shown {
		p.printInstance(instance)
	}
	scope := fmt.Sprintf("It selects %s.", messages.Count(s.Selected, "namespace"))
	if s.Deleting {
		scope = "It is being deleted."
	}
	p.printTitle("TemplateInstanceSet %s %s. %s", s.Name, s.Edit.text(), scope)
	p.printGroups(namespaceGroups(s.Namespaces))
	switch {
	case len(s.instances) == 0:
	case complete || p.SummaryOnly:
		p.printTitle("With Template %s:", s.Template)
	default:
		p.printTitle("With Template %s (only the first instance of each group is shown above):", s.Template)
	}
	p.printGroups(grouped)
	p.warnOfSet(s)
	p.printRollout(s.Rollout)
}

// namespaceGroups sorts a set's namespaces by what would happen to them, with those last in which nothing would.
func namespaceGroups(namespaces []SetNamespace) []*group {
	byAction := map[SetAction]*group{}
	for _, n := range namespaces {
		g := cmp.Or(byAction[n.Action], &group{headline: setActionTexts[n.Action], fails: n.Failure != nil})
		byAction[n.Action], g.instances = g, append(g.instances, n.Name)
		if cause := n.Failure.text(); cause != "" && len(g.lines) < maxShown && !slices.Contains(g.lines, cause) {
			g.lines = append(g.lines, cause)
		}
	}
	kept := byAction[SetKeep]
	delete(byAction, SetKeep)
	sorted := slices.SortedFunc(maps.Values(byAction), func(a, b *group) int { return cmp.Compare(a.headline, b.headline) })
	if kept != nil {
		sorted = append(sorted, kept)
	}
	return sorted
}

// largest keeps the first groups of each headline, and joins the others into one that has no first instance.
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

// sample returns the instances to show one by one, and reports whether no other has anything to show.
func sample(instances []*Instance, grouped []*group) (shown []*Instance, complete bool) {
	shown = slices.DeleteFunc(slices.Clone(instances), func(i *Instance) bool { return !i.hasDetails() })
	if len(shown) <= maxShown {
		return shown, true
	}
	return slices.DeleteFunc(shown, func(i *Instance) bool {
		return !slices.ContainsFunc(grouped, func(g *group) bool { return g.first == i })
	}), false
}

// warnOfSet gives the set's own warnings, and those of its instances.
func (p Printer) warnOfSet(s *Set) {
	for _, warning := range s.Warnings {
		p.Notes.Warn(warning)
	}
	p.warnOfFleet(s.instances)
}

// warnOfFleet gives each warning for the first instance that has it.
func (p Printer) warnOfFleet(instances []*Instance) {
	given := sets.Set[string]{}
	for _, instance := range instances {
		// One that is in the files has had its warnings.
		if instance.Edit != nil {
			continue
		}
		for _, warning := range instance.Warnings {
			if general := instance.view().generalise(warning); !given.Has(general) && given.Len() < maxShown {
				given.Insert(general)
				p.warnOf(instance, warning)
			}
		}
	}
}
