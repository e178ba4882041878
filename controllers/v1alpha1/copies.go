package v1alpha1

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

const maxMappingReason = 512

// copying is one mapping in one pass. It has no object if it has failed already, or if the source is in
// the very namespace that it would be copied to.
type copying struct {
	source object.ID
	object *apply.Object
	err    error
}

// copySources adds a copy of each source that can be read. The copy of one that cannot is kept as it is.
func (e *Engine) copySources(_ context.Context, p *pass) error {
	wanted := sets.Set[object.ID]{}
	for _, o := range p.objects {
		wanted.Insert(o.ID)
	}
	if p.hooks != nil {
		// Hooks are left to their own policies.
		for _, o := range p.hooks.Kept {
			wanted.Insert(o.ID)
		}
	}
	pending := false
	for _, mapping := range p.plan.Mappings {
		c, target := copying{source: mapping.Source}, mapping.Target(p.Namespace)
		switch {
		case target == mapping.Source:
		case wanted.Has(target):
			c.err = fmt.Errorf("the Template gives %s twice; remove one", target)
		default:
			c.object, c.err = e.copySource(p, mapping)
		}
		pending = pending || await.Pending(c.err)
		wanted.Insert(target)
		p.copies = append(p.copies, c)
	}
	if pending {
		return await.For(await.Watch, "a watch")
	}
	p.wanted = wanted
	return nil
}

func (e *Engine) copySource(p *pass, mapping v1spec.Mapping) (*apply.Object, error) {
	source, err := e.need(p, mapping.Source)
	if err != nil {
		return nil, err
	}
	document := manifest.Document{Object: mapping.Copy(source.Decode(), p.Namespace)}
	objects, err := apply.Prepare([]manifest.Document{document}, p.Namespace, e.Kinds)
	if err != nil {
		return nil, err
	}
	objects[0].Copy = true
	p.documents, p.objects = append(p.documents, document), append(p.objects, objects[0])
	return objects[0], nil
}

// describeCopies puts each mapping's state in the outcome, and returns the failures.
func (p *pass) describeCopies() []string {
	p.outcome.secrets, p.outcome.configMaps = nil, nil
	var failures []string
	for _, c := range p.copies {
		state := v1alpha1.MappingState{Status: v1alpha1.Deployed}
		switch o := c.object; {
		case o != nil && o.Err != nil:
			c.err = fmt.Errorf("%s: %w", o.ID, o.Err)
		case o != nil && o.Waiting != "":
			state = v1alpha1.MappingState{Reason: p.publish(o.Waiting, maxMappingReason)}
		}
		if c.err != nil {
			state = v1alpha1.MappingState{Status: v1alpha1.Failed, Reason: p.publish(c.err.Error(), maxMappingReason)}
			failures = append(failures, c.err.Error())
		}
		states := &p.outcome.configMaps
		if c.source.GroupKind() == object.Secret {
			states = &p.outcome.secrets
		}
		if *states == nil {
			*states = v1alpha1.MappingStates{}
		}
		(*states)[c.source.Namespace+"/"+c.source.Name] = state
	}
	return failures
}
