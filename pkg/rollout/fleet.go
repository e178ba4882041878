package rollout

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Fleet is a Template with its instances.
type Fleet struct {
	Template  *v2alpha1.Template
	Current   *Revision
	History   History
	Instances []*v2alpha1.TemplateInstance
	// These are as in a Change.
	NamespaceLabels func(namespace string) map[string]string
	Last            Plans
	NeverUsed       bool
}

// Plans holds the plan for the pinned instances of each earlier version, and under "" the Template's own.
type Plans map[string]*Plan

// Needed names the revisions that must be kept.
func (p Plans) Needed() sets.Set[string] {
	needed := sets.Set[string]{}
	for _, plan := range p {
		needed = needed.Union(plan.Needed)
	}
	return needed
}

var templateWording = Wording{
	Invalid:  "every instance is held until spec.rollout is corrected",
	Complete: "every instance that follows changes is on the Template as it is now",
	Paused:   "set spec.rollout.paused to false to go on",
	Halted:   "correct or revert the spec, or mend, suspend or delete those instances",
	Abandoned: "it had halted when another version replaced it; " +
		"publish a correction under this version or retire it, or pin the instances that wait for it to another",
}

// Decide makes the plans of a Template that is Staged.
func (f Fleet) Decide() Plans {
	groups := f.groups()
	plans := Plans{"": Decide(f.change("", groups[""]))}
	for _, version := range f.History.Versions(f.Template) {
		if version == f.Template.Spec.Version {
			continue
		}
		change := f.change(version, groups[version])
		plans[version] = Decide(change)
		if len(change.Members) == 0 && plans[version].complete() {
			// Its revision is only history, whose lack of room halts nobody and whose chart nobody fetches.
			clear(plans[version].Needed)
		}
	}
	// An instance whose pin leads nowhere has no plan, and may come back to the revision that it is on.
	for earlier, instances := range groups {
		if plans[earlier] != nil {
			continue
		}
		for _, instance := range instances {
			plans[""].Needed.Insert(f.revisionOf(instance))
		}
	}
	return plans
}

// groups returns the instances that are pinned to each earlier version, and under "" all the rest.
func (f Fleet) groups() map[string][]*v2alpha1.TemplateInstance {
	groups := map[string][]*v2alpha1.TemplateInstance{}
	for _, instance := range f.Instances {
		earlier := EarlierVersion(f.Template, instance.Spec.TemplateRef)
		groups[earlier] = append(groups[earlier], instance)
	}
	return groups
}

// Change returns the move of the instances that follow the Template as it is now. It must be Staged.
func (f Fleet) Change() Change { return f.change("", f.groups()[""]) }

// change returns the move of one group of instances to its revision.
func (f Fleet) change(earlier string, instances []*v2alpha1.TemplateInstance) Change {
	change := Change{
		Owner: f.Template, Stored: StatusOf(f.Template, earlier), Revision: f.target(earlier),
		Policy: f.Template.Spec.Rollout, Health: f.Template.Spec.Health,
		NamespaceLabels: f.NamespaceLabels, Last: f.Last[earlier], NeverUsed: f.NeverUsed, Wording: templateWording,
	}
	if earlier != "" {
		change.Wording.Halted = "publish a correction under this version or retire it, or mend, suspend or delete those instances"
	}
	rolledOut := change.Stored != nil && change.Stored.CompleteRevision == change.Revision
	entry := f.History.Newest(earlier)
	hadHalted := entry != nil && entry.Halted && !rolledOut
	for _, instance := range instances {
		on, known := InstanceRevision(instance, f.Current)
		standsAside := instance.Suspended(f.Template) || refused(instance)
		idle := !known || standsAside || (rolledOut && Repinned(f.Template, instance))
		change.Members = append(change.Members, Member{
			TemplateInstance: instance, On: on, Standing: instance.Status.Revision, Idle: idle,
			Unfinished: Unfinished(f.Template, instance.Spec.TemplateRef),
		})
		if hadHalted && !standsAside && on != change.Revision {
			change.Abandoned = true
		}
	}
	return change
}

// target returns the name of the revision that a group is to reach, or "" for a version that is not known.
func (f Fleet) target(earlier string) string {
	if earlier == "" {
		return f.Current.Name
	}
	if entry := f.History.Newest(earlier); entry != nil {
		return entry.Revision
	}
	return ""
}

func (f Fleet) revisionOf(instance *v2alpha1.TemplateInstance) string {
	name, _ := InstanceRevision(instance, f.Current)
	return name
}

// InUse names the current revision, and those that instances are on.
func (f Fleet) InUse() sets.Set[string] {
	names := sets.New(f.Current.Name)
	for _, instance := range f.Instances {
		names.Insert(f.revisionOf(instance))
	}
	return names
}

// Count counts the instances.
func (f Fleet) Count() *v2alpha1.InstanceCounts {
	counts := &v2alpha1.InstanceCounts{}
	add := func(count *int32, holds bool) {
		if holds {
			*count++
		}
	}
	for _, instance := range f.Instances {
		if refused(instance) {
			continue
		}
		conditions, ref := instance.Status.Conditions, instance.Spec.TemplateRef
		on, target := f.revisionOf(instance), f.target(EarlierVersion(f.Template, ref))
		counts.Total++
		add(&counts.Updated, on == f.Current.Name)
		add(&counts.Ready, meta.IsStatusConditionTrue(conditions, v2alpha1.ConditionReady))
		add(&counts.Healthy, meta.IsStatusConditionTrue(conditions, v2alpha1.ConditionHealthy))
		add(&counts.Failed, instance.Status.Phase == v2alpha1.InstancePhaseFailed)
		add(&counts.FrozenBehind, on != target && instance.Status.FirstAppliedAt != nil && instance.Annotations[v2alpha1.FrozenAnnotation] != "")
		add(&counts.Pinned, ref.Pin(f.Template) != "" && target != "")
	}
	return counts
}

// refused reports whether the Template does not serve an instance, for its namespace or its maker. Such an instance has no
// part in the Template's status or its rollouts.
func refused(instance *v2alpha1.TemplateInstance) bool {
	return meta.IsStatusConditionFalse(instance.Status.Conditions, v2alpha1.ConditionTargetNamespaceAllowed)
}
