package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status"
)

// summariseTemplate takes the instances once summariseSet has marked those of sets.
func (d *Differ) summariseTemplate(p *Proposal, all []*Instance) (t *Template, err error) {
	t = &Template{Name: nameOf(p.Template), Edit: p.Edit, Failure: p.failure, CRD: summariseCRD(p.publication)}
	chartDigest := ""
	for _, instance := range all {
		if !instance.inFleet || instance.Template != t.Name {
			continue
		}
		t.InstanceCount++
		chartDigest = cmp.Or(chartDigest, instance.chartDigest)
		if instance.Set == nil {
			t.instances = append(t.instances, instance)
		}
	}
	if !rollout.Staged(p.Template) {
		return t, nil
	}
	current := rollout.RevisionOf(p.Template)
	if chartDigest != "" {
		current = current.WithChart(chartDigest, d.Cluster.instances[t.key()])
	}
	t.Rollout, err = summariseRollout(d.Cluster.fleet(p.Template, current).Change(), staysHalted(p.Template.Status, current.Name))
	return t, err
}

// summariseCRD returns nil for a Template that publishes no kind.
func summariseCRD(p *publication) *CRD {
	if p == nil {
		return nil
	}
	crd := &CRD{Name: p.CRDName(), Action: Keep, Failure: p.failure}
	switch {
	case !p.changes():
	case p.served == nil:
		crd.Action = Create
	default:
		crd.Action = Change
		before, after := p.served.Spec.Versions[0].Schema.OpenAPIV3Schema, p.next.Spec.Versions[0].Schema.OpenAPIV3Schema
		crd.Added, crd.Removed = fieldsBeyond(after, before, ""), fieldsBeyond(before, after, "")
	}
	return crd
}

// fieldsBeyond returns the paths of the topmost fields that one schema has, and another lacks.
func fieldsBeyond(schema, other *apiextensionsv1.JSONSchemaProps, prefix string) (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := schema.Properties[name]
		counterpart, shared := other.Properties[name]
		switch {
		case !shared:
			paths = append(paths, terminal.OneLine(prefix+name))
		case field.Items != nil && counterpart.Items != nil:
			paths = append(paths, fieldsBeyond(field.Items.Schema, counterpart.Items.Schema, prefix+name+"[].")...)
		default:
			paths = append(paths, fieldsBeyond(&field, &counterpart, prefix+name+".")...)
		}
	}
	return paths
}

// staysHalted is false for another revision than the one that halted, since that supersedes the rollout.
func staysHalted(stored v2alpha1.TemplateStatus, revision string) bool {
	halted := status.Condition(stored.Conditions, v2alpha1.ConditionRolledOut).Reason == v2alpha1.ReasonHalted
	return halted && stored.Rollout != nil && stored.Rollout.Revision == revision
}

// summariseRollout returns nil if no instance would move.
func summariseRollout(change rollout.Change, halted bool) (*Rollout, error) {
	waves, budget, err := rollout.Order(change)
	if len(waves) == 0 {
		return nil, err
	}
	spec := change.Policy
	r := &Rollout{Paused: spec.Paused, Halted: halted}
	if spec.MaxUnavailable != nil {
		r.MaxUnavailable = budget
	}
	for _, wave := range waves {
		w := Wave{Number: max(wave.Index+1, 0)}
		if wave.Index >= 0 && wave.Index < len(spec.Waves) {
			w.Selector = metav1.FormatLabelSelector(&spec.Waves[wave.Index])
		}
		for _, key := range wave.Instances {
			w.Instances = append(w.Instances, Name(key))
		}
		r.Waves = append(r.Waves, w)
	}
	return r, nil
}

// summariseSet also marks the set's instances as such.
func (d *Differ) summariseSet(p *SetProposal, all []*Instance) (s *Set, err error) {
	s = &Set{Name: nameOf(p.Set), Template: Name(p.Set.TemplateKey()), Edit: p.Edit, Failure: p.ownFailure()}
	if counts := p.plan.Status(p.members, &p.Set.Status).Instances; counts != nil {
		s.Selected = int(counts.Total)
	} else {
		s.Deleting = true
	}
	for _, name := range slices.Sorted(maps.Keys(p.members)) {
		s.Namespaces = append(s.Namespaces, p.summariseNamespace(name))
	}
	for _, instance := range all {
		if p.covers(instance.key()) {
			instance.Set, s.instances = &s.Name, append(s.instances, instance)
		}
	}
	slices.SortFunc(s.instances, func(a, b *Instance) int { return cmp.Compare(a.Namespace, b.Namespace) })
	for _, warning := range p.warnings {
		s.Warnings = append(s.Warnings, fmt.Sprintf("TemplateInstanceSet %s: %s", s.Name, warning))
	}
	s.Warnings = append(s.Warnings, p.Explain(p.plan.Set.Warnings(d.Cluster.sets.Trust, d.Revisions))...)
	if set := p.plan.Set; p.plan.Rollout != nil && set.Template != nil {
		s.Rollout, err = summariseRollout(set.Change(p.members), p.plan.Rollout.Reason == v2alpha1.ReasonHalted)
	}
	return s, err
}

// ownFailure returns what would keep the set from being Ready whatever its instances do. A halt is their doing.
func (p *SetProposal) ownFailure() *Failure {
	ready := status.Condition(p.plan.Status(nil, &p.Set.Status).Conditions, v2alpha1.ConditionReady)
	if ready.Status != metav1.ConditionFalse || ready.Reason == v2alpha1.ReasonHalted {
		return nil
	}
	return newFailure(ready.Reason, ready.Message)
}

var setActions = map[instanceset.Action]SetAction{
	instanceset.Create: SetJoin, instanceset.TakeOver: SetTakeOver, instanceset.Update: SetUpdate,
	instanceset.Repair: SetRepair, instanceset.Delete: SetDelete, instanceset.Orphan: SetOrphan,
}

func (p *SetProposal) summariseNamespace(name string) SetNamespace {
	m, n := p.members[name], SetNamespace{Name: name, Action: setActions[p.actions[name]]}
	switch {
	case n.Action != "":
	case m.Conflict != nil:
		n.Action, n.Failure = SetConflict, newFailure(v2alpha1.ReasonOwnershipConflict, m.Conflict.Error())
	case !m.Selected && p.plan.Blocked != nil:
		n.Action, n.Failure = SetBlocked, newFailure(p.plan.Blocked.Reason, p.plan.Blocked.Message)
	case m.Instance.DeletionTimestamp != nil:
		n.Action = SetRejoin
	default:
		n.Action = SetKeep
	}
	return n
}

// conclude says whether anything would change, and what would fail.
func (d *Differ) conclude() {
	r := &d.Report
	for _, t := range r.Templates {
		r.WouldChange = r.WouldChange || t.Edit.differs()
		r.addFailure("Template", t.Name, t.Failure)
		if t.CRD != nil {
			r.WouldChange = r.WouldChange || t.CRD.Action != Keep
			r.addFailure("Template", t.Name, t.CRD.Failure)
		}
	}
	r.WouldChange = r.WouldChange || slices.ContainsFunc(d.Cluster.proposals.Sets, (*SetProposal).differs)
	for _, s := range r.Sets {
		r.addFailure("TemplateInstanceSet", s.Name, s.Failure)
		for _, n := range s.Namespaces {
			if n.Action == SetConflict {
				r.addFailure("TemplateInstanceSet", s.Name, n.Failure)
			}
		}
	}
	creators := creatorsIn(r.Instances)
	for _, i := range r.Instances {
		r.WouldChange = r.WouldChange || len(i.Objects) > 0 || i.Outcome == Failed || (i.Edit != nil && i.Edit.differs())
		kind, name := i.subject()
		// Otherwise one tenant's broken instance would fail every edit of its Template.
		if i.Outcome != StillFailed || d.Cluster.proposedInstances[i.key()] != nil {
			r.addFailure(kind, name, i.Failure)
		}
		for _, conflict := range creators.conflicts(i) {
			i.Warnings = append(i.Warnings, conflict)
			r.addFailure(kind, name, newFailure(v2alpha1.ReasonOwnershipConflict, conflict))
		}
	}
}

func (r *Report) addFailure(kind string, name Name, failure *Failure) {
	if failure != nil {
		r.WouldFail, r.Failures = true, append(r.Failures, ObjectFailure{Kind: kind, Name: name, Failure: *failure})
	}
}

// creators holds, for each object that would be created, the instances that would create it.
type creators map[object.ID][]*Instance

func creatorsIn(instances []*Instance) creators {
	c := creators{}
	for _, instance := range instances {
		for _, e := range instance.Objects {
			if e.claimed != (object.ID{}) {
				c[e.claimed] = append(c[e.claimed], instance)
			}
		}
	}
	return c
}

// conflicts warns of each object that another instance would create too. No dry run can tell, since neither makes it.
func (c creators) conflicts(instance *Instance) (warnings []string) {
	for _, e := range instance.Objects {
		if i := slices.IndexFunc(c[e.claimed], func(other *Instance) bool { return other != instance }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("%s would create %s too, so one of them would fail with %s",
				c[e.claimed][i].title(), e.object, v2alpha1.ReasonOwnershipConflict))
		}
	}
	return warnings
}
