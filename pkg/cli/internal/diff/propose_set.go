package diff

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/follow"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// SetProposal is a TemplateInstanceSet as it would be once applied.
type SetProposal struct {
	Set *v2alpha1.TemplateInstanceSet
	// Explain says where in its file the fields are that an error is about, in a line for each.
	Explain func(error) []string
	edit

	// plan is the one that the manager would make at first, of members.
	plan    *instanceset.Plan
	members instanceset.Members
	// actions holds, by namespace, what would be done there once its turn had come.
	actions map[string]instanceset.Action
}

// ProposeSet is ProposeInstance for a set.
func ProposeSet(ctx context.Context, cluster dynamic.Interface, written *unstructured.Unstructured) (*SetProposal, error) {
	p := &SetProposal{Set: &v2alpha1.TemplateInstanceSet{}, actions: map[string]instanceset.Action{}}
	_, next, err := p.dryRun(ctx, cluster.Resource(follow.Sets).Namespace(written.GetNamespace()), written)
	if apierrors.IsNotFound(err) && p.New {
		return nil, errors.New("the cluster lacks the CRD of its kind; apply the operator's crds.yaml")
	} else if err != nil {
		return nil, err
	}
	return p, runtime.DefaultUnstructuredConverter.FromUnstructured(next.Object, p.Set)
}

func (p *SetProposal) differs() bool {
	for _, action := range p.actions {
		if action != instanceset.None {
			return true
		}
	}
	return p.Edit.differs() || p.plan.Blocked != nil
}

// covers reports whether an instance is the set's, before or after the edit.
func (p *SetProposal) covers(instance client.ObjectKey) bool {
	m := p.members[instance.Namespace]
	return m != nil && m.Conflict == nil && instance.Name == p.Set.Name
}

// planSet decides for each of a set's namespaces, and proposes the instances that the set would write.
func (c *Cluster) planSet(ctx context.Context, p *SetProposal, reader *setReader) (err error) {
	if err := errors.Join(c.readTemplate(ctx, p.Set.TemplateKey()), reader.readNamesakes(ctx, p.Set.Name)); err != nil {
		return err
	}
	template := c.templates[p.Set.TemplateKey()]
	if p.plan, p.members, err = c.plan(ctx, p.Set, template); err != nil {
		return err
	}
	// Without the rollout, every turn has come.
	unstaged, members := p.plan, p.members
	if template != nil && rollout.Staged(template) {
		template = template.DeepCopy()
		template.Spec.Rollout = nil
		if unstaged, members, err = c.plan(ctx, p.Set, template); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		step := unstaged.Step(members[name], time.Now())
		if step.Action == instanceset.Judge {
			step = instanceset.Step{}
		}
		p.actions[name] = step.Action
		if err := c.propose(ctx, members[name].Instance, step); err != nil {
			return err
		}
	}
	p.warnings = append(p.warnings, c.relabelled()...)
	return nil
}

func (c *Cluster) plan(ctx context.Context, written *v2alpha1.TemplateInstanceSet, template *v2alpha1.Template) (*instanceset.Plan, instanceset.Members, error) {
	set := c.sets.ParseWith(written, template)
	members, err := c.sets.Members(ctx, set)
	return set.Plan(members, instanceset.PlanOptions{}), members, err
}

// propose puts what a step leaves in the place of an instance, which is nil if there is none yet.
func (c *Cluster) propose(ctx context.Context, before *v2alpha1.TemplateInstance, step instanceset.Step) error {
	next := step.Instance
	switch step.Action {
	case instanceset.None:
		return nil
	case instanceset.Delete:
		c.deleted.Insert(client.ObjectKeyFromObject(before))
		return c.readTemplate(ctx, before.TemplateKey())
	case instanceset.Create:
		next.UID, next.Generation = standInUID(next), 1
		c.proposeForSet(nil, next)
		return nil
	default:
		next.Status = before.Status
		if !equality.Semantic.DeepEqual(before.Spec, next.Spec) {
			next.Generation++
		}
		c.proposeForSet(before, next)
		return errors.Join(c.readTemplate(ctx, before.TemplateKey()), c.readTemplate(ctx, next.TemplateKey()))
	}
}

func (c *Cluster) proposeForSet(before, next *v2alpha1.TemplateInstance) {
	key := client.ObjectKeyFromObject(next)
	p := c.proposedInstances[key]
	if p == nil {
		p = &InstanceProposal{live: before}
		c.proposedInstances[key], c.setInstances = p, append(c.setInstances, p)
	} else {
		p.warnings = append(p.warnings, "a set in the files would write it too, so it is shown as the set would leave it")
	}
	p.Instance, p.bySet = next, true
}

// relabelled warns of the Namespaces in the files whose labels are not those that the selectors are matched against.
func (c *Cluster) relabelled() []string {
	var names []string
	for _, given := range c.proposals.Namespaces {
		if !labels.SelectorFromValidatedSet(given.Labels).Matches(labels.Set(c.namespaces[given.Name].Labels)) {
			names = append(names, given.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("a Namespace that exists is taken with its live labels, and the files have others for %s", messages.List(names, ", "))}
}
