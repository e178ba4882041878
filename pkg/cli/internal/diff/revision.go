package diff

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// planRollouts makes the plan that the manager would make for each live, staged Template, with the proposed instances in its fleet.
func (d *Differ) planRollouts() {
	for key, template := range d.Cluster.templates {
		if d.Cluster.followsRollout(key) {
			d.gate.Publish(template, rollout.Decide(d.Cluster.fleet(template, d.Revisions.Current(template)).Change()))
		}
	}
}

// chooseRevision returns the Template as the instance is to apply it, or nil if its revision was not kept. It follows the
// instance controller's, but that every instance of a proposed Template is taken to have its turn.
func (p *previewer) chooseRevision(latest *v2alpha1.Template, out *outcome) (template *v2alpha1.Template, chartDigest string) {
	if !p.Cluster.followsRollout(client.ObjectKeyFromObject(latest)) {
		return latest, ""
	}
	current := p.Revisions.Current(latest)
	name, known := rollout.InstanceRevision(p.instance, current)
	if !known {
		name = p.gate.Start(latest, p.instance.UID, func() {})
		if p.Revisions.Get(latest, name) == nil && !latest.Spec.Rollout.Paused {
			name = current.Name
		}
	} else if p.gate.Turn(latest, p.instance.UID, func() {}) != nil {
		name = current.Name
	}
	revision := p.Revisions.Get(latest, name)
	if revision == nil {
		return nil, ""
	}
	if name != current.Name {
		out.Held = fmt.Sprintf("the rollout holds it on generation %d of the Template, which is at %d", revision.Generation, latest.Generation)
	}
	return revision.Overlay(latest), revision.ChartDigest
}
