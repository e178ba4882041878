package rollout

import (
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// Chooser decides which revision of its Template an instance applies.
type Chooser struct {
	Revisions *Store
	Gate      *Gate
	// Enqueue is called when a plan that the instance needs is there, and EnqueueBulk when its turn may have come.
	Enqueue, EnqueueBulk func()
}

// Choice is the revision that an instance is to apply now.
type Choice struct {
	// Name is "" if the instance is on no revision, or on one that is too old to have a name.
	Name string
	// Revision is nil if there is none of that name, or it was not kept. The instance then applies nothing.
	Revision *Revision
	// Held says that a rollout keeps the instance from its target.
	Held bool
	// Awaited is the version that the instance has asked for, if the revision is of another.
	Awaited string
	// New says that the instance is new to the Template. Otherwise it comes from the revision named From.
	New  bool
	From string
	// Turn is set if the instance moves by a turn in a rollout. It must be stored before anything is applied.
	Turn *v2alpha1.InstanceRevision
}

// Status returns the status.revision of an instance that goes by this choice.
func (c Choice) Status(instance *v2alpha1.TemplateInstance) *v2alpha1.InstanceRevision {
	on := instance.Status.Revision.DeepCopy()
	switch {
	case c.Name == "":
		return on
	case c.Turn != nil:
		on = c.Turn.DeepCopy()
		on.Template = instance.TemplateKey().String()
	case c.New || on == nil || on.Name != c.Name:
		// A standing in another Template's rollout does not come along, even if the revisions are equal.
		on = &v2alpha1.InstanceRevision{Name: c.Name, Template: instance.TemplateKey().String()}
	}
	on.Pinned = instance.Spec.TemplateRef.Version != "" || c.Awaited != ""
	if c.Revision != nil {
		on.Version = c.Revision.Spec.Version
	}
	return on
}

// Choose takes the target that the Store has given for the instance's templateRef. It returns an *await.Error if a
// plan that it needs has not been made yet.
func (c Chooser) Choose(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, target *Revision) (Choice, error) {
	from, known := InstanceRevision(instance, c.Revisions.Current(template))
	choice, planned := Choice{Name: from, From: from, New: !known}, true
	switch {
	case !Staged(template):
		choice.Name = target.Name
	case !known:
		choice.Name, planned = c.start(template, instance, target)
	case Repinned(template, instance):
		choice.Name, planned = c.repin(template, instance, target, from)
	}
	if !planned {
		return choice, await.For(await.Rollout, "the plan of the Template's rollout")
	}
	if known && choice.Name != target.Name {
		if choice.Turn = c.Gate.Turn(template, instance, c.EnqueueBulk); choice.Turn != nil {
			choice.Name = choice.Turn.Name
		}
	}
	if choice.Revision, choice.Held = target, choice.Name != target.Name; choice.Held {
		choice.Revision = c.Revisions.Get(template, choice.Name)
	}
	if known && Repinned(template, instance) && choice.Revision != nil && choice.Revision.Spec.Version != target.Spec.Version {
		choice.Awaited = target.Spec.Version
	}
	return choice, nil
}

// start returns the revision that a new instance starts on. There is none for an instance that is pinned to a version
// which a halt or a pause has let nobody have.
func (c Chooser) start(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, target *Revision) (name string, planned bool) {
	if name = c.Gate.Start(template, instance, c.Enqueue); name == "" {
		return "", false
	}
	switch revision, pin := c.Revisions.Get(template, name), instance.Spec.TemplateRef.Pin(template); {
	case revision == nil && !template.Spec.Rollout.Paused:
		return target.Name, true
	case revision != nil && pin != "" && revision.Spec.Version != pin:
		return "", true
	}
	return name, true
}

// repin lets an instance that asks for another version have, without a turn, a revision of it that is rolled out.
func (c Chooser) repin(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, target *Revision, from string) (name string, planned bool) {
	plan := c.Gate.plan(template, instance, c.Enqueue)
	if plan == nil {
		return "", false
	}
	if complete := c.Revisions.Get(template, plan.Status.CompleteRevision); complete != nil && complete.Spec.Version == target.Spec.Version {
		return complete.Name, true
	}
	return from, true
}
