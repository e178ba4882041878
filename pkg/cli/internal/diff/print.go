package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// printInstances shows what happens to each instance, and returns an error for those that could not be compared.
func (d *Differ) printInstances(results []result) error {
	var unseen []string
	for _, r := range results {
		if r.err != nil {
			unseen = append(unseen, fmt.Sprintf("%s: %v", r.key, r.err))
		} else if !d.SummaryOnly {
			d.printInstance(r)
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	return fmt.Errorf("%s could not be compared:\n%s", messages.Count(len(unseen), "instance"), messages.List(unseen, "\n"))
}

// printProposedInstances sums up each instance in the files. Only those among alone are in no Template's summary.
func (d *Differ) printProposedInstances(alone, all []result) {
	creators := creatorsIn(all)
	for _, p := range d.Cluster.proposals.Instances {
		r, _ := resultFor(all, p)
		d.Out.Linef("%s", d.Out.Paint(terminal.Bold, fmt.Sprintf("TemplateInstance %s %s.", r.key, p.state())))
		if _, found := resultFor(alone, p); found {
			d.printOutcome(p, r)
		}
		for _, warning := range slices.Concat(p.warnings, r.warnings, creators.conflicts(r)) {
			d.Notes.Warn(fmt.Sprintf("TemplateInstance %s: %s", r.key, warning))
		}
	}
}

func (d *Differ) printOutcome(p *InstanceProposal, r result) {
	colour := terminal.Plain
	if r.failure != "" {
		colour = terminal.Red
	}
	d.Out.Linef("  With Template %s, it %s", p.Instance.TemplateKey(), d.Out.Paint(colour, r.headline()))
	for _, line := range []string{r.held, whyIdle[r.idle], r.failure} {
		if line != "" {
			d.Out.Linef("      %s", line)
		}
	}
	for _, e := range r.effects {
		d.Out.Linef("      %s %s%s", e.verb, e.object, e.fields)
	}
}

// creators holds, for each object that would be created, the instances that would create it.
type creators map[string][]client.ObjectKey

func creatorsIn(results []result) creators {
	c := creators{}
	for _, r := range results {
		for _, e := range r.effects {
			if e.verb == "create" {
				c[e.object] = append(c[e.object], r.key)
			}
		}
	}
	return c
}

// conflicts warns of each object that another instance would create too. No dry run can tell, since neither makes it.
func (c creators) conflicts(r result) (warnings []string) {
	for _, e := range r.effects {
		if i := slices.IndexFunc(c[e.object], func(other client.ObjectKey) bool { return other != r.key }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("TemplateInstance %s would create %s too, so one of them would fail with %s",
				c[e.object][i], e.object, v2alpha1.ReasonOwnershipConflict))
		}
	}
	return warnings
}

func (d *Differ) printInstance(r result) {
	if len(r.effects) == 0 && r.failure == "" {
		return
	}
	d.Out.Linef("%s", d.Out.Paint(terminal.Bold, "=== TemplateInstance "+r.key.String()))
	if r.failure != "" {
		d.Out.Linef("%s %s", d.Out.Paint(terminal.Red, r.headline()), r.failure)
	}
	for _, e := range r.effects {
		if e.verb != "change" || e.unified == "" {
			d.Out.Linef("%s %s", d.Out.Paint(terminal.Yellow, e.verb), e.object)
		}
		for i, line := range slices.Collect(strings.Lines(e.unified)) {
			colour := map[byte]terminal.Colour{'-': terminal.Red, '+': terminal.Green, '@': terminal.Cyan}[line[0]]
			if i < 2 {
				colour = terminal.Bold
			}
			d.Out.Linef("%s", d.Out.Paint(colour, strings.TrimSuffix(line, "\n")))
		}
	}
	d.Out.Linef("")
}

func (r result) headline() string {
	switch {
	case r.err != nil:
		return "could not be compared"
	case r.tornDown:
		return "would be deleted"
	case r.idle != "":
		return "would not move (" + strings.ToLower(r.idle) + ")"
	case r.failing:
		return "would still fail"
	case r.failure != "":
		return "would fail"
	case r.recovers:
		return "would recover"
	case len(r.effects) > 0:
		return "would change"
	}
	return "would stay the same"
}

// group holds the instances to which the same would happen.
type group struct {
	headline  string
	fails     bool
	lines     []string
	instances []string
	// first is the result of the first instance.
	first result
}

func groups(results []result) []*group {
	var all []*group
	byContent := map[string]*group{}
	for _, r := range results {
		g, content := &group{headline: r.headline(), fails: r.failure != "", first: r}, r.headline()
		if r.failure != "" {
			g.lines = []string{view{instance: r.key}.generalise(r.failure)}
		}
		for _, e := range r.effects {
			g.lines, content = append(g.lines, e.verb+" "+e.summary), content+string(e.digest[:])
		}
		content += strings.Join(g.lines, "\n")
		if byContent[content] == nil {
			byContent[content], all = g, append(all, g)
		}
		byContent[content].instances = append(byContent[content].instances, r.key.String())
	}
	slices.SortStableFunc(all, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.headline, b.headline), cmp.Compare(len(b.instances), len(a.instances)))
	})
	return all
}

func (d *Differ) printGroups(groups []*group) {
	for _, g := range groups {
		colour := terminal.Plain
		if g.fails {
			colour = terminal.Red
		}
		d.Out.Linef("  %s: %s", d.Out.Paint(colour, fmt.Sprintf("%d %s", len(g.instances), g.headline)), messages.List(g.instances, ", "))
		for _, line := range g.lines {
			d.Out.Linef("      %s", line)
		}
	}
}

func (d *Differ) printSummary(p *Proposal, results []result) error {
	title := fmt.Sprintf("Template %s %s. It has %s.", client.ObjectKeyFromObject(p.Template), p.state(), messages.Count(len(results), "instance"))
	d.Out.Linef("%s", d.Out.Paint(terminal.Bold, title))
	own := d.withoutMembers(results)
	d.printGroups(groups(own))
	if len(own) < len(results) {
		d.Out.Linef("  %d shown below, with the set", len(results)-len(own))
	}
	if !rollout.Staged(p.Template) {
		return nil
	}
	current := rollout.RevisionOf(p.Template)
	if i := slices.IndexFunc(results, func(r result) bool { return r.chartDigest != "" }); i >= 0 {
		current = current.WithChart(results[i].chartDigest, d.Cluster.instances[client.ObjectKeyFromObject(p.Template)])
	}
	return d.printWaves(d.Cluster.fleet(p.Template, current).Change(), staysHalted(p.Template.Status, current.Name))
}

func (d *Differ) printWaves(change rollout.Change, halted bool) error {
	waves, budget, err := rollout.Order(change)
	if len(waves) == 0 {
		return err
	}
	spec, title := change.Policy, "Rollout, a whole wave at a time"
	if spec.MaxUnavailable != nil {
		title = fmt.Sprintf("Rollout, %d at a time", budget)
	}
	if spec.Paused {
		title += ", once it is resumed"
	} else if halted {
		title += ", once it is no longer halted"
	}
	d.Out.Linef("%s", d.Out.Paint(terminal.Bold, title+":"))
	for _, wave := range waves {
		name := fmt.Sprintf("wave %d (the rest)", wave.Index+1)
		if wave.Index < 0 {
			name = "first (unwell since the last rollout)"
		} else if wave.Index < len(spec.Waves) {
			name = fmt.Sprintf("wave %d (%s)", wave.Index+1, metav1.FormatLabelSelector(&spec.Waves[wave.Index]))
		}
		names := make([]string, len(wave.Instances))
		for i, key := range wave.Instances {
			names[i] = key.String()
		}
		d.Out.Linef("  %s, %s: %s", name, messages.Count(len(names), "instance"), messages.List(names, ", "))
	}
	return nil
}

// staysHalted is false for another revision than the one that halted, since that supersedes the rollout.
func staysHalted(status v2alpha1.TemplateStatus, revision string) bool {
	condition := meta.FindStatusCondition(status.Conditions, v2alpha1.ConditionRolledOut)
	return condition != nil && condition.Reason == v2alpha1.ReasonHalted && status.Rollout != nil && status.Rollout.Revision == revision
}
