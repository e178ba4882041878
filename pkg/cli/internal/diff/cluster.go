package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// Cluster holds Templates, instances and Namespaces as they would be with the proposals applied, in place of the manager's cache.
type Cluster struct {
	live      client.Reader
	proposals Proposals
	// templates holds those that are proposed, and those that a proposed instance or set names or has named. One that is missing is nil.
	templates         map[client.ObjectKey]*v2alpha1.Template
	proposedInstances map[client.ObjectKey]*InstanceProposal
	namespaces        map[string]*corev1.Namespace
	// instances holds the fleet of each Template that is proposed or has a staged rollout.
	instances map[client.ObjectKey][]v2alpha1.TemplateInstance
	// sets reads through a setReader.
	sets instanceset.Registry
	// setInstances holds those of proposedInstances that come from no file but a set's, and deleted those that a set would delete.
	setInstances []*InstanceProposal
	deleted      sets.Set[client.ObjectKey]
}

// ReadCluster reads what the proposals concern, and puts them in the place of the live objects. It gives registry its Reader.
func ReadCluster(ctx context.Context, live client.Client, proposals Proposals, registry instanceset.Registry) (*Cluster, error) {
	c := &Cluster{
		live: live, proposals: proposals,
		templates: map[client.ObjectKey]*v2alpha1.Template{}, proposedInstances: map[client.ObjectKey]*InstanceProposal{},
		namespaces: map[string]*corev1.Namespace{}, instances: map[client.ObjectKey][]v2alpha1.TemplateInstance{},
		deleted: sets.Set[client.ObjectKey]{},
	}
	reader := newSetReader(live, c)
	registry.Reader = reader
	c.sets = registry
	if err := c.readNamespaces(ctx, live); err != nil {
		return nil, fmt.Errorf("listing the Namespaces: %w", err)
	}
	for _, p := range proposals.Templates {
		c.templates[client.ObjectKeyFromObject(p.Template)] = p.Template
	}
	for _, p := range proposals.Instances {
		c.proposedInstances[client.ObjectKeyFromObject(p.Instance)] = p
		for _, instance := range []*v2alpha1.TemplateInstance{p.Instance, cmp.Or(p.live, p.Instance)} {
			if err := c.readTemplate(ctx, instance.TemplateKey()); err != nil {
				return nil, err
			}
		}
	}
	for _, p := range proposals.Sets {
		if err := c.planSet(ctx, p, reader); err != nil {
			return nil, fmt.Errorf("TemplateInstanceSet %s: %w", client.ObjectKeyFromObject(p.Set), err)
		}
	}
	if err := c.readFleets(ctx, live); err != nil {
		return nil, fmt.Errorf("listing every TemplateInstance: %w", err)
	}
	for key, instances := range c.instances {
		c.instances[key] = slices.DeleteFunc(instances, func(instance v2alpha1.TemplateInstance) bool { return c.namespaces[instance.Namespace] == nil })
	}
	return c, nil
}

func (c *Cluster) readTemplate(ctx context.Context, key client.ObjectKey) error {
	if _, read := c.templates[key]; read {
		return nil
	}
	template := &v2alpha1.Template{}
	c.templates[key] = nil
	if err := c.live.Get(ctx, key, template); err == nil {
		c.templates[key] = template
	} else if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading Template %s: %w", key, err)
	}
	return nil
}

func (c *Cluster) readFleets(ctx context.Context, live client.Client) error {
	if len(c.proposals.Templates) == 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(c.templates)), c.followsRollout) {
		return nil
	}
	add := func(instance *v2alpha1.TemplateInstance) {
		if key := instance.TemplateKey(); (c.proposed(key) || c.followsRollout(key)) && instance.DeletionTimestamp == nil {
			c.instances[key] = append(c.instances[key], *instance)
		}
	}
	err := each(ctx, live, &v2alpha1.TemplateInstanceList{}, func(instance *v2alpha1.TemplateInstance) {
		if key := client.ObjectKeyFromObject(instance); c.proposedInstances[key] == nil && !c.deleted.Has(key) {
			add(instance)
		}
	})
	for _, p := range slices.Concat(c.proposals.Instances, c.setInstances) {
		add(p.Instance)
	}
	return err
}

// readNamespaces adds to the live ones those in the files that do not exist yet, and a bare one for any instance that still has none.
func (c *Cluster) readNamespaces(ctx context.Context, live client.Client) error {
	if err := each(ctx, live, &corev1.NamespaceList{}, func(namespace *corev1.Namespace) { c.namespaces[namespace.Name] = namespace }); err != nil {
		return err
	}
	assume := func(metadata metav1.ObjectMeta) {
		metav1.SetMetaDataLabel(&metadata, corev1.LabelMetadataName, metadata.Name)
		c.namespaces[metadata.Name] = &corev1.Namespace{ObjectMeta: metadata}
	}
	for _, given := range c.proposals.Namespaces {
		if c.namespaces[given.Name] == nil {
			assume(metav1.ObjectMeta{Name: given.Name, Labels: given.Labels, Annotations: given.Annotations})
		}
	}
	for _, p := range c.proposals.Instances {
		if name := p.Instance.Namespace; c.namespaces[name] == nil {
			p.warnings = append(p.warnings, fmt.Sprintf("namespace %s does not exist, and is taken to be empty and without labels; create it before you apply", name))
			assume(metav1.ObjectMeta{Name: name})
		}
	}
	return nil
}

func each[T runtime.Object](ctx context.Context, live client.Reader, empty client.ObjectList, do func(T), filters ...client.ListOption) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, _ := empty.DeepCopyObject().(client.ObjectList)
		return page, live.List(ctx, page, append(filters, client.Limit(options.Limit), client.Continue(options.Continue))...)
	})
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if typed, ok := item.(T); ok {
			do(typed)
		}
		return nil
	})
}

// instancesIn finds an instance among the proposals, or else in the cluster.
func (c *Cluster) instancesIn(ctx context.Context, namespace string) v2spec.FindInstance {
	return func(name string) (*v2alpha1.TemplateInstance, error) {
		key := client.ObjectKey{Namespace: namespace, Name: name}
		if proposal := c.proposedInstances[key]; proposal != nil {
			return proposal.Instance, nil
		}
		if c.deleted.Has(key) {
			return nil, nil
		}
		return v2spec.InstancesIn(ctx, c.live, namespace)(name)
	}
}

// proposed reports whether the files hold a Template.
func (c *Cluster) proposed(key client.ObjectKey) bool {
	return slices.ContainsFunc(c.proposals.Templates, func(p *Proposal) bool { return client.ObjectKeyFromObject(p.Template) == key })
}

// followsRollout reports whether a Template is taken as it is live, and may hold instances on its earlier revisions.
func (c *Cluster) followsRollout(key client.ObjectKey) bool {
	return c.templates[key] != nil && rollout.Staged(c.templates[key]) && !c.proposed(key)
}

func (c *Cluster) fleet(template *v2alpha1.Template, current *rollout.Revision) rollout.Fleet {
	var instances []*v2alpha1.TemplateInstance
	for _, instance := range c.instances[client.ObjectKeyFromObject(template)] {
		instances = append(instances, &instance)
	}
	return rollout.Fleet{
		Template: template, Current: current, Instances: instances,
		NamespaceLabels: func(name string) map[string]string { return c.namespaces[name].Labels },
	}
}

// Terminating reports whether a namespace is being deleted.
func (c *Cluster) Terminating(_ context.Context, name string) bool {
	return c.namespaces[name] != nil && c.namespaces[name].DeletionTimestamp != nil
}
