package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

var outcomeTexts = map[Outcome]string{
	Unchanged: "would stay the same", Changed: "would change", Recovered: "would recover", Failed: "would fail", StillFailed: "would still fail",
	Idle: "would not move", Deleted: "would be deleted", NotCompared: "could not be compared",
}

var verbs = map[Action]string{
	Create: "create", Change: "change", Recreate: "recreate", RunHook: "run hook", Prune: "prune", PruneBlocked: "prune",
	Delete: "delete", Release: "release", ReplaceGeneratedValue: "replace", DropGeneratedValue: "drop",
}

// Printer writes a Report as text.
type Printer struct {
	// SummaryOnly leaves out what happens to each instance.
	SummaryOnly bool
	Out, Notes  *terminal.Screen

	// labels holds that of each instance in the report.
	labels map[Name]string
}

// Print writes a section for each Template, one for the instances in the files, and one for each set.
func (p Printer) Print(r *Report) {
	p.labels = map[Name]string{}
	for _, instance := range r.Instances {
		p.labels[instance.Name] = cmp.Or(p.labels[instance.Name], instance.label())
	}
	var sections []func()
	for _, t := range r.Templates {
		sections = append(sections, func() { p.printTemplate(t) })
	}
	if proposed := slices.DeleteFunc(slices.Clone(r.Instances), func(i *Instance) bool { return i.Edit == nil }); len(proposed) > 0 {
		sections = append(sections, func() { p.printProposedInstances(proposed) })
	}
	for _, s := range r.Sets {
		sections = append(sections, func() { p.printSet(s) })
	}
	for i, section := range sections {
		if i > 0 {
			p.Out.Linef("")
		}
		section()
	}
}

// PrintFailures lists, on standard error, what makes a report's WouldFail true.
func (p Printer) PrintFailures(r *Report) {
	lines := make([]string, len(r.Failures))
	for i, f := range r.Failures {
		lines[i] = fmt.Sprintf("%s %s: %s", f.Kind, f.Name, f.text())
	}
	p.Notes.Linef("%s\n  %s", p.Notes.Paint(terminal.Red, "Would fail:"), messages.List(lines, "\n  "))
}

func (p Printer) printTitle(format string, args ...any) {
	p.Out.Linef("%s", p.Out.Paint(terminal.Bold, fmt.Sprintf(format, args...)))
}

func (e Edit) text() string {
	switch {
	case e.New:
		return "is new"
	case len(e.Fields) > 0:
		return "changes in " + strings.Join(e.Fields, ", ")
	}
	return "is unchanged"
}

func (p Printer) printTemplate(t *Template) {
	for _, instance := range t.instances {
		p.printInstance(instance)
	}
	p.printTitle("Template %s %s. It has %s.", t.Name, t.Edit.text(), messages.Count(t.InstanceCount, "instance"))
	p.printCRD(t.CRD)
	p.printGroups(groups(t.instances))
	if ofSets := t.InstanceCount - len(t.instances); ofSets > 0 {
		p.Out.Linef("  %d shown below, with the set", ofSets)
	}
	p.printRollout(t.Rollout)
	p.warnOfFleet(t.instances)
}

var crdTexts = map[Action]string{Create: "would be created", Change: "would change", Keep: "would stay the same"}

func (p Printer) printCRD(crd *CRD) {
	if crd == nil {
		return
	}
	if crd.Failure != nil {
		p.Out.Linef("  CustomResourceDefinition %s %s", crd.Name, p.Out.Paint(terminal.Red, "would not be written"))
		p.Out.Linef("      %s", crd.Failure.text())
		return
	}
	p.Out.Linef("  CustomResourceDefinition %s %s", crd.Name, crdTexts[crd.Action])
	if len(crd.Added) > 0 {
		p.Out.Linef("      add %s", messages.List(crd.Added, ", "))
	}
	if len(crd.Removed) > 0 {
		p.Out.Linef("      remove %s", messages.List(crd.Removed, ", "))
	}
}

// printProposedInstances sums up each instance in the files, and shows those that are in no Template's summary.
func (p Printer) printProposedInstances(instances []*Instance) {
	for _, instance := range instances {
		if !instance.inFleet {
			p.printInstance(instance)
		}
	}
	for _, instance := range instances {
		p.printTitle("%s %s.", instance.title(), instance.Edit.text())
		if !instance.inFleet {
			p.printOutcome(instance)
		}
		for _, warning := range instance.Warnings {
			p.warnOf(instance, warning)
		}
	}
}

func (p Printer) warnOf(instance *Instance, warning string) {
	p.Notes.Warn(instance.title() + ": " + warning)
}

func (p Printer) printOutcome(i *Instance) {
	colour, lines := terminal.Plain, slices.Clone(i.Notes)
	if i.Failure != nil {
		colour, lines = terminal.Red, append(lines, i.Failure.text())
	}
	for _, e := range i.Objects {
		lines = append(lines, e.Description)
	}
	p.Out.Linef("  With Template %s, it %s", i.Template, p.Out.Paint(colour, i.headline()))
	for _, line := range lines {
		p.Out.Linef("      %s", line)
	}
}

// hasDetails reports whether there is more to say of an instance than its headline.
func (i *Instance) hasDetails() bool { return len(i.Objects) > 0 || i.Failure != nil }

func (p Printer) printInstance(instance *Instance) {
	if p.SummaryOnly || !instance.hasDetails() {
		return
	}
	p.printTitle("=== %s", instance.title())
	if instance.Failure != nil {
		p.Out.Linef("%s %s", p.Out.Paint(terminal.Red, instance.headline()), instance.Failure.text())
	}
	for _, e := range instance.Objects {
		if e.Action != Change || e.Diff == "" {
			p.Out.Linef("%s %s", p.Out.Paint(terminal.Yellow, verbs[e.Action]), e.object)
		}
		for i, line := range slices.Collect(strings.Lines(e.Diff)) {
			colour := map[byte]terminal.Colour{'-': terminal.Red, '+': terminal.Green, '@': terminal.Cyan}[line[0]]
			if i < 2 {
				colour = terminal.Bold
			}
			p.Out.Linef("%s", p.Out.Paint(colour, strings.TrimSuffix(line, "\n")))
		}
	}
	p.Out.Linef("")
}

func (i *Instance) headline() string {
	switch {
	case i.Outcome != Idle:
		return outcomeTexts[i.Outcome]
	case i.IdleReason == idleDeleting:
		return outcomeTexts[Idle] + " (being deleted)"
	}
	return outcomeTexts[Idle] + " (" + strings.ToLower(i.IdleReason) + ")"
}

// group holds the instances to which the same would happen.
type group struct {
	headline  string
	fails     bool
	lines     []string
	instances []string
	first     *Instance
}

func groups(instances []*Instance) []*group {
	var all []*group
	byContent := map[string]*group{}
	for _, i := range instances {
		g, content := &group{headline: i.headline(), fails: i.Failure != nil, first: i}, i.headline()
		if i.Failure != nil {
			g.lines = []string{i.view().generalise(i.Failure.text())}
		}
		for _, e := range i.Objects {
			g.lines, content = append(g.lines, verbs[e.Action]+" "+e.summary), content+string(e.digest[:])
		}
		content += strings.Join(g.lines, "\n")
		if byContent[content] == nil {
			byContent[content], all = g, append(all, g)
		}
		byContent[content].instances = append(byContent[content].instances, i.label())
	}
	slices.SortStableFunc(all, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.headline, b.headline), cmp.Compare(len(b.instances), len(a.instances)))
	})
	return all
}

func (p Printer) printGroups(groups []*group) {
	for _, g := range groups {
		colour := terminal.Plain
		if g.fails {
			colour = terminal.Red
		}
		p.Out.Linef("  %s: %s", p.Out.Paint(colour, fmt.Sprintf("%d %s", len(g.instances), g.headline)), messages.List(g.instances, ", "))
		for _, line := range g.lines {
			p.Out.Linef("      %s", line)
		}
	}
}

func (p Printer) printRollout(r *Rollout) {
	if r == nil {
		return
	}
	title := "Rollout, a whole wave at a time"
	if r.MaxUnavailable > 0 {
		title = fmt.Sprintf("Rollout, %d at a time", r.MaxUnavailable)
	}
	if r.Paused {
		title += ", once it is resumed"
	} else if r.Halted {
		title += ", once it is no longer halted"
	}
	p.printTitle("%s:", title)
	for _, wave := range r.Waves {
		name := fmt.Sprintf("wave %d (%s)", wave.Number, cmp.Or(wave.Selector, "the rest"))
		if wave.Number == 0 {
			name = "first (unwell since the last rollout)"
		}
		names := make([]string, len(wave.Instances))
		for i, instance := range wave.Instances {
			names[i] = cmp.Or(p.labels[instance], instance.String())
		}
		p.Out.Linef("  %s, %s: %s", name, messages.Count(len(names), "instance"), messages.List(names, ", "))
	}
}
