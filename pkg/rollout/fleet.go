package rollout

import "github.com/templateoperator/template-operator/apis/v2alpha1"

// Fleet is a Template with its instances.
type Fleet struct {
	Template  *v2alpha1.Template
	Current   *Revision
	Instances []*v2alpha1.TemplateInstance
	// These are as in a Change.
	NamespaceLabels func(namespace string) map[string]string
	Last            *Plan
	NeverUsed       bool
}

var templateWording = Wording{
	Invalid:  "every instance is held until spec.rollout is corrected",
	Complete: "every instance that follows changes is on the Template as it is now",
	Paused:   "set spec.rollout.paused to false to go on",
	Halted:   "correct or revert the spec, or mend, suspend or delete those instances",
}

// Change returns the move of the instances to the current revision. The Template must be Staged.
func (f Fleet) Change() Change {
	members := make([]Member, len(f.Instances))
	for i, instance := range f.Instances {
		on, known := InstanceRevision(instance, f.Current)
		idle := !known || instance.Suspended(f.Template) || refused(instance)
		members[i] = Member{TemplateInstance: instance, On: on, Standing: instance.Status.Revision, Idle: idle}
	}
	return Change{
		Owner: f.Template, Stored: f.Template.Status.Rollout, Revision: f.Current.Name, Members: members,
		Policy: f.Template.Spec.Rollout, Health: f.Template.Spec.Health,
		NamespaceLabels: f.NamespaceLabels, Last: f.Last, NeverUsed: f.NeverUsed, Wording: templateWording,
	}
}
